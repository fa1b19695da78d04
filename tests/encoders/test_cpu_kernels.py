import pytest
import torch
from torch.nn import functional

from probing.encoders.arithmetic import Arithmetic
from probing.training.cpu_kernels import CpuKernels

CPU = Arithmetic(torch.device("cpu"))
NONE = 1e-9  # a rate that takes the new path, and drops nothing


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_the_rate_is_dropped_and_the_mean_is_kept(rate, dtype):
    torch.manual_seed(0)
    values = (torch.rand(999, 1001) + 1).to(dtype).T
    with CpuKernels(CPU):
        found = torch.nn.Dropout(rate)(values)
    assert found.dtype == dtype
    assert (found == 0).double().mean().item() == pytest.approx(rate, abs=0.002)
    assert found.double().mean().item() == pytest.approx(values.double().mean().item(), rel=0.002)
    for lane in range(4):  # four values share one draw
        assert (found.reshape(-1)[lane::4] == 0).double().mean().item() == pytest.approx(rate, abs=0.004)


def test_the_seed_decides_and_evaluation_drops_nothing():
    values = torch.ones(100)

    def drawn(seed):
        torch.manual_seed(seed)
        return functional.dropout(values, 0.5).tolist()

    own = drawn(1)
    with CpuKernels(CPU):
        assert drawn(1) == drawn(1) != drawn(2)
        assert drawn(1) != own
        assert functional.dropout(values, 0.5, training=False).equal(values)


@pytest.mark.parametrize("mask", ["none", "causal", "bool", "added"])
@pytest.mark.parametrize("scale", [None, 1.0])
def test_attention_and_its_gradients_are_torch_s(mask, scale):
    torch.manual_seed(0)
    inputs = [torch.randn(2, 3, 5, 8, requires_grad=True) for _ in range(3)]
    allowed = (torch.arange(5) < torch.tensor([5, 3])[:, None]).view(2, 1, 1, 5)
    bias = torch.randn(2, 3, 5, 5, requires_grad=True)  # T5 learns its own
    masks = {"bool": allowed, "added": bias.masked_fill(~allowed, -torch.inf)}
    options = {"attn_mask": masks.get(mask), "is_causal": mask == "causal", "scale": scale}

    def result(rate):
        found = functional.scaled_dot_product_attention(*inputs, dropout_p=rate, **options)
        learnt = [*inputs, bias] if mask == "added" else inputs
        return found, *torch.autograd.grad(found.square().sum(), learnt, retain_graph=True)

    expected = result(0.0)
    with CpuKernels(CPU):
        torch.testing.assert_close(result(NONE), expected, atol=1e-4, rtol=1e-4)
        assert not torch.allclose(result(0.5)[0], expected[0])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(7, 24), (3, 5, 24)])
def test_a_linear_layer_through_onednn_has_torch_s_outputs_and_gradients(shape, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(24, 10, bias), torch.randn(shape, requires_grad=True)

    def result():
        found = layer(inputs)
        made_by = found.grad_fn.name()
        return made_by, (
            found,
            *torch.autograd.grad(found.relu_().square().sum(), [inputs, *layer.parameters()]),
        )

    _, expected = result()
    with CpuKernels(Arithmetic(CPU.device, onednn=True)):
        made_by, found = result()
    assert "OneDnn" in made_by
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)

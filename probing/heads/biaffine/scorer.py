"""Dozat and Manning's biaffine scorer of arcs and labels."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from probing.corpus.gold import UNSEEN
from probing.encoders.arithmetic import Arithmetic
from probing.heads.biaffine.arborescence import best_tree
from probing.heads.decoding import best_labels

LABEL_WIDTH = 256
_DROPOUT = 0.3


class Padding:
    """Where the flat words of some sentences lie when each sentence is a row, behind the root."""

    def __init__(self, lengths: np.ndarray, arithmetic: Arithmetic) -> None:
        self.lengths = lengths
        present = np.arange(lengths.max() + 1) <= lengths[:, None]
        sentence, position = np.nonzero(present[:, 1:])
        slots = np.zeros(present.shape, np.int64)  # 0 is the root, and the words count from 1
        slots[sentence, position + 1] = np.arange(1, len(sentence) + 1)
        self.present, self.slots = arithmetic.put(present), arithmetic.put(slots)
        self.sentence, self.position = arithmetic.put(sentence), arithmetic.put(position + 1)


def _centred(vectors: Tensor, padding: Padding) -> Tensor:
    """Each word less its sentence's mean. An encoder then gains nothing by making all words alike."""
    sums = vectors.new_zeros(len(padding.lengths), vectors.shape[1]).index_add(0, padding.sentence, vectors)
    return vectors - (sums / padding.present[:, 1:].sum(1, keepdim=True))[padding.sentence]


class BiaffineHead(nn.Module):
    def __init__(
        self, hidden_size: int, labels: int, norm: bool, roots: int = 1, centred: bool = False
    ) -> None:
        """The first `roots` of the labels are those of roots."""
        super().__init__()
        self.roots = roots
        self.register_buffer("centred", torch.ones(1) if centred else None)  # so that stored weights tell
        self.norm = nn.LayerNorm(hidden_size) if norm else nn.Identity()
        self.root = nn.Parameter(torch.randn(1, hidden_size))
        # As dependent and as head: arcs, then labels.
        self.widths = [hidden_size, hidden_size, LABEL_WIDTH, LABEL_WIDTH]
        self.roles = nn.Linear(hidden_size, sum(self.widths))
        self.arc = nn.Linear(hidden_size, hidden_size)
        self.label = nn.Linear(LABEL_WIDTH, labels * LABEL_WIDTH, bias=False)
        self.label_alone = nn.Linear(2 * LABEL_WIDTH, labels)
        self.by_head: nn.Linear | None = None
        for parameter in (*self.arc.parameters(), self.label.weight):
            nn.init.zeros_(parameter)

    def _dropped(self, values: Tensor) -> Tensor:
        return functional.dropout(values, _DROPOUT, self.training)

    def forward(self, vectors: Tensor, padding: Padding) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities of heads as [words, n + 1], and the two label vectors of root and words."""
        vectors = vectors.float() if self.centred is None else _centred(vectors.float(), padding)
        inputs = self._dropped(torch.cat([self.root, self.norm(vectors)]))
        roles = self._dropped(functional.elu(self.roles(inputs)))
        dependent, head, label_dependent, label_head = roles.split(self.widths, 1)
        scores = self.arc(dependent)[padding.slots] @ head[padding.slots].mT  # [sentences, n + 1, n + 1]
        scores = scores[padding.sentence, padding.position].float()
        itself = torch.arange(scores.shape[1], device=scores.device) == padding.position[:, None]
        impossible = itself | ~padding.present[padding.sentence]
        return scores.masked_fill(impossible, -torch.inf).log_softmax(1), label_dependent, label_head

    def settle(self) -> None:
        """For a head that will only parse from now on. On a CPU its labels then take about half the time.

        Their bilinear form is applied to the heads instead of the dependents, as most words head nothing.
        """
        if self.by_head is None and self.root.is_cpu:
            turned = self.label.weight.detach().view(-1, LABEL_WIDTH, LABEL_WIDTH).permute(2, 0, 1)
            self.by_head = nn.Linear(LABEL_WIDTH, self.label.out_features, bias=False, device="meta")
            self.by_head.weight = nn.Parameter(turned.flatten(0, 1), requires_grad=False)  # so never stored

    def _label_scores(self, dependent: Tensor, head: Tensor, heads: Tensor, padding: Padding) -> Tensor:
        """[words, labels], given each word's head."""
        dependent, slots = dependent[1:], padding.slots[padding.sentence, heads]
        if self.by_head is None:
            by_label = self.label(dependent).view(len(dependent), -1, LABEL_WIDTH)
            paired = (by_label * head[slots][:, None]).float().sum(2)
        else:
            used, which = slots.unique(return_inverse=True)
            matrices = self.by_head(head[used]).view(len(used) * LABEL_WIDTH, -1)  # [heads × 256, labels]
            rows = which[:, None] * LABEL_WIDTH + torch.arange(LABEL_WIDTH)
            # Each dependent times its head's matrix, which is not copied for it.
            paired = functional.embedding_bag(rows, matrices, mode="sum", per_sample_weights=dependent)
        return paired + self.label_alone(torch.cat([dependent, head[slots]], 1))

    def loss(self, vectors: Tensor, padding: Padding, heads: Tensor, labels: Tensor) -> Tensor:
        """Summed over the words."""
        arcs, dependent, head = self(vectors, padding)
        named = self._label_scores(dependent, head, heads, padding)
        return functional.nll_loss(arcs, heads, reduction="sum") + functional.cross_entropy(
            named, labels, ignore_index=UNSEEN, reduction="sum"
        )

    def parse(self, vectors: Tensor, padding: Padding) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Heads, labels, and as [words, 2] the probabilities of the head and of the labelled arc."""
        arcs, dependent, head = self(vectors, padding)
        sentences = np.split(arcs.cpu().numpy(), np.cumsum(padding.lengths)[:-1])
        heads = np.concatenate([best_tree(scores[:, : len(scores) + 1]) for scores in sentences])
        chosen = torch.from_numpy(heads).to(arcs.device)
        named = self._label_scores(dependent, head, chosen, padding)
        labels = best_labels(named, chosen, self.roots)
        logs = torch.cat(
            [arcs.gather(1, chosen[:, None]), named.log_softmax(1).gather(1, labels[:, None])], 1
        )
        return heads, labels.cpu().numpy(), np.exp(logs.cpu().numpy().cumsum(1))

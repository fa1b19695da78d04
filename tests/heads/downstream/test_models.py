"""The CRF against brute force, the baselines against themselves unpadded, and the encoding of pairs."""

from itertools import product

import numpy as np
import pytest
import torch
import transformers

from probing.corpus.sentences import BOUNDARY
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.subwords import Splitter
from probing.heads.downstream.attention import DecomposableAttention
from probing.heads.downstream.classifiers import Inputs, NormedPairHead
from probing.heads.downstream.crf import CRF
from probing.heads.downstream.tagger import Tagger
from probing.heads.downstream.word_table import WordTable
from probing.methods.recipes import LINEAR_RECIPE
from probing.methods.table import method_named
from probing.training.tuning import tune
from tests import tiny
from tests.encoders.test_vectors import encoder_of, fast

FORMS = [sentence.forms for sentence in tiny.sentences()[:6]]
WORDS = [word for forms in FORMS for word in forms]


@pytest.mark.parametrize("seed", range(5))
@torch.no_grad()
def test_the_crf_equals_brute_force(seed):
    torch.manual_seed(seed)
    crf, lengths = CRF(3), [4, 1, 2, 3]
    for parameter in crf.parameters():
        parameter.normal_()
    scores, gold = torch.randn(4, 4, 3), torch.randint(3, (4, 4))
    present = torch.arange(4) < torch.tensor(lengths)[:, None]
    loss, decoded = 0, crf.decode(scores, present)
    for row, length in enumerate(lengths):
        paths = list(product(range(3), repeat=length))
        values = torch.stack(
            [
                crf.first[path[0]]
                + crf.last[path[-1]]
                + sum(scores[row, at, tag] for at, tag in enumerate(path))
                + sum(crf.moves[path[at - 1], path[at]] for at in range(1, length))
                for path in paths
            ]
        )
        loss -= values.log_softmax(0)[paths.index(tuple(gold[row, :length].tolist()))]
        assert tuple(decoded[row, :length].tolist()) == paths[values.argmax()]
    torch.testing.assert_close(crf.loss(scores, present, gold), loss)


def test_a_taggers_scores_do_not_depend_on_the_other_sentences_of_the_batch():
    tagger = Tagger(WordTable(WORDS[:9], None), 4, 8, 0.3).eval()
    scores, present = tagger(Inputs(FORMS))
    alone = torch.cat([tagger(Inputs([forms]))[0][0] for forms in FORMS])
    torch.testing.assert_close(scores[present], alone)


def test_attention_does_not_depend_on_the_other_pairs_of_the_batch():
    pairs = [(*first, BOUNDARY, *second) for first, second in zip(FORMS, FORMS[::-1], strict=True)]
    network = DecomposableAttention(WordTable(WORDS, None), 3, 8, 0.3).eval()
    torch.testing.assert_close(network(Inputs(pairs)), torch.cat([network(Inputs([pair])) for pair in pairs]))


def wordpiece(folder, lower):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c", "γνωμη", "Γνώμη", "η"]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=lower).save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder)


def test_a_pair_head_learns_from_vectors_that_are_nearly_all_the_same():
    torch.manual_seed(0)
    head, common = NormedPairHead(8, 2, True, 0.1), 5 * torch.randn(8)

    def batch(size):
        gold, vectors = torch.randint(2, (size,)), torch.randn(size, 3, 8)
        vectors[:, 2, 0] += 6 * gold
        return Inputs([("a", BOUNDARY, "b")] * size, common + 0.01 * vectors.flatten(0, 1)), gold

    optimiser = torch.optim.AdamW(head.parameters(), 3e-2)
    for size in (*[16] * 60, 1):
        optimiser.zero_grad()
        head.loss(*batch(size)).backward()
        optimiser.step()
    with torch.no_grad():
        head.eval().settle([batch(200)[0]])
        inputs, gold = batch(200)
        assert (head.predict(inputs) == gold).float().mean() > 0.9
        alone = Inputs(inputs.forms[:1], inputs.vectors[:3])
        assert torch.allclose(head(alone), head(inputs)[:1], atol=1e-4)


def test_a_pair_gets_the_ids_and_segments_of_its_tokenizer(home, tmp_path):
    tiny.save_model(tmp_path / "model", with_tokenizer=False)
    tokenizer = wordpiece(tmp_path / "model", False)
    network = transformers.AutoModel.from_pretrained(tmp_path / "model").eval()
    expected = network(**tokenizer("a b c", "c a", return_tensors="pt")).last_hidden_state[0, 1:-1]
    pairs = [("a", "b", "c", BOUNDARY, "c", "a"), ("b", BOUNDARY, *"abcabcabc")]
    found = fast(encoder_of(home, str(tmp_path / "model")), pairs, [tiny.BLOCKS])
    torch.testing.assert_close(found[0, :6], expected, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize(("its_own", "asked", "piece"), [(0, 0, "Γνώμη"), (1, 0, "γνωμη"), (0, 1, "γνωμη")])
def test_words_lose_case_and_accents_where_the_tokenizer_or_the_user_says_so(tmp_path, its_own, asked, piece):
    splitter = Splitter(wordpiece(tmp_path, bool(its_own)), "model", bool(asked))
    assert splitter.spell(splitter.split([["η", "Γνώμη"]])[0].ids) == ["η", piece]


def test_uncased_makes_another_model_of_the_same_folder(home, model):
    plain, lower = encoder_of(home, model()), encoder_of(home, model() + "+uncased")
    assert plain.model.identity != lower.model.identity
    assert lower.model.name == f"{plain.model.name}+uncased"
    torch.testing.assert_close(fast(lower, [("The", "CAFÉ")], [1]), fast(plain, [("the", "cafe")], [1]))


@pytest.mark.parametrize("killed_after", [None, 3])
def test_training_stops_when_dev_loss_stalls_and_keeps_the_best_weights(tmp_path, killed_after):
    losses, seen = [5, 3, 4, 3.5, 4, 1], []

    def train(most):
        weight = torch.nn.Parameter(torch.zeros(1))

        def dev_loss():
            if len(seen) == most:
                raise KeyboardInterrupt
            seen.append(weight.item())
            return losses[len(seen) - 1]

        arguments = ({"head.w": weight}, lambda _: weight.sum(), np.ones(4), 4, LINEAR_RECIPE, 1)
        return tune(
            *arguments, Arithmetic(torch.device("cpu")), tmp_path, lambda _: None, dev_loss
        ), weight.item()

    if killed_after:
        with pytest.raises(KeyboardInterrupt):
            train(killed_after)
    history, weight = train(None)
    assert (history.dev_losses, weight) == (losses[:5], seen[1])
    assert seen == sorted(set(seen), reverse=True)


def test_the_grids_have_the_papers_sizes():
    assert [
        len(method_named(*each).grid_points())
        for each in (("ner", "finetune"), ("upos", "baseline"), ("nli", "baseline"))
    ] == [18, 72, 36]

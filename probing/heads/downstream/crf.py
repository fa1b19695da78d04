"""A linear-chain conditional random field."""

import torch
from torch import Tensor, nn


class CRF(nn.Module):
    """`scores` are [sentences, positions, tags], and `present` [sentences, positions] pads on the right."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.first, self.last = nn.Parameter(torch.zeros(tags)), nn.Parameter(torch.zeros(tags))
        self.moves = nn.Parameter(torch.zeros(tags, tags))  # from, to

    def loss(self, scores: Tensor, present: Tensor, gold: Tensor) -> Tensor:
        """The negative log-likelihood of `gold` [sentences, positions], summed over the sentences."""
        ends = gold.gather(1, present.sum(1, keepdim=True) - 1)[:, 0]
        path = (scores.gather(2, gold[..., None])[..., 0] * present).sum()
        path = path + (self.moves[gold[:, :-1], gold[:, 1:]] * present[:, 1:]).sum()
        path = path + self.first[gold[:, 0]].sum() + self.last[ends].sum()
        steps = scores.unbind(1)
        every = self.first + steps[0]
        for step, going in zip(steps[1:], present.unbind(1)[1:], strict=True):
            every = torch.where(going[:, None], (every[..., None] + self.moves).logsumexp(1) + step, every)
        return (every + self.last).logsumexp(1).sum() - path

    def decode(self, scores: Tensor, present: Tensor) -> Tensor:
        """The best tags by Viterbi: [sentences, positions]."""
        best, origins = self.first + scores[:, 0], []
        staying = torch.arange(scores.shape[2], device=scores.device)
        for at in range(1, scores.shape[1]):
            value, origin = (best[..., None] + self.moves).max(1)
            best = torch.where(present[:, at, None], value + scores[:, at], best)
            origins.append(torch.where(present[:, at, None], origin, staying))
        tags = [(best + self.last).argmax(1, keepdim=True)]
        for origin in reversed(origins):
            tags.append(origin.gather(1, tags[-1]))
        return torch.cat(tags[::-1], 1)

"""Training the encoder to predict a transformer's hidden states, and its tags if it has any."""

from pathlib import Path

import torch
from numpy import ndarray
from torch import nn

from .bilstm import uniform
from .encoder import Encoder
from .inputs import Text
from .matmul import affine

_DROPOUT_PROB = 0.1
_WEIGHT_DECAY = 0.02
_TAG_WEIGHT = 1.0


class Pretrainer(nn.Module):
    """The encoder with a linear head on its BiLSTM's states, and another on its output.

    Each head predicts the targets, with a squared loss. The second also predicts the teacher's
    probabilities for `n_tags` tags, with a cross-entropy loss. Only the encoder is kept.
    """

    def __init__(self, encoder: Encoder, *, n_axes: int, n_tags: int) -> None:
        super().__init__()
        self.encoder = encoder
        lstm_width, width = encoder.settings.lstm_width, encoder.settings.width
        self.lstm_head = uniform(lstm_width, n_axes, fan_in=lstm_width)
        self.output_head = uniform(width, n_axes + n_tags, fan_in=width)
        self.output_bias = nn.Parameter(torch.zeros(n_axes + n_tags))
        self.to(encoder.context.bias.device)
        self.optimizer = torch.optim.AdamW(
            self.parameters(), betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, foreach=True
        )

    def step(self, text: Text, states: ndarray, tag_probs: ndarray, *, rate: float) -> None:
        """Learn from one batch at the learning rate `rate`."""
        targets, probs = (torch.tensor(each).to(self.output_bias) for each in (states, tag_probs))
        inner = self.encoder.lstm_states(text, train=True, dropout_prob=_DROPOUT_PROB)
        outer = self.encoder.context(inner, text.mentions, train=True)
        outputs = affine(outer, self.output_head, self.output_bias)
        predicted, logits = outputs.split([targets.shape[1], probs.shape[1]], dim=1)
        loss = nn.functional.mse_loss(affine(inner, self.lstm_head), targets)
        loss = loss + nn.functional.mse_loss(predicted, targets)
        loss = loss - _TAG_WEIGHT * (probs * logits.log_softmax(dim=1)).sum(dim=1).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()

    def save(self, path: Path, n_steps: int) -> None:
        """Write a checkpoint, after `n_steps` steps."""
        state = {"weights": self.state_dict(), "optimizer": self.optimizer.state_dict()}
        torch.save(state | {"n_steps": n_steps}, path)

    def resume(self, path: Path) -> int:
        """Read a checkpoint, and return its number of steps."""
        state = torch.load(path, map_location="cpu", weights_only=True)
        self.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        return state["n_steps"]

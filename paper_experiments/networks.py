"""The neural baselines, as scikit-learn estimators. They need PyTorch."""

from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from torch import nn

BATCH = 64


class _Network(BaseEstimator):
    """Two hidden layers, or two convolutions on 28 x 28 pixels; trained by one cycle of AdamW."""

    def __init__(self, epochs: int, convolutional: bool = False) -> None:
        self.epochs = epochs
        self.convolutional = convolutional

    def _layers(self, n_inputs: int, n_outputs: int) -> nn.Module:
        if self.convolutional:
            front = [
                nn.Unflatten(1, (1, 28, 28)),
                *(nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
                *(nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
                *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 7 * 7, 128)),
            ]
        else:
            front = [nn.Linear(n_inputs, 128), nn.ReLU(), nn.Linear(128, 128)]
        return nn.Sequential(*front, nn.ReLU(), nn.Linear(128, n_outputs))

    def _train(self, X: np.ndarray, targets: torch.Tensor, n_outputs: int, loss: nn.Module) -> None:
        torch.manual_seed(0)
        inputs = torch.tensor(X, dtype=torch.float32)
        self.network_ = self._layers(X.shape[1], n_outputs)
        optimizer = torch.optim.AdamW(self.network_.parameters())
        steps = self.epochs * len(inputs.split(BATCH))
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.003, total_steps=steps)
        for _ in range(self.epochs):
            for rows in torch.randperm(len(inputs)).split(BATCH):
                optimizer.zero_grad()
                loss(self.network_(inputs[rows]), targets[rows]).backward()
                optimizer.step()
                schedule.step()
        self.network_.eval()

    @torch.no_grad()
    def _outputs(self, X: np.ndarray) -> np.ndarray:
        batches = torch.tensor(X, dtype=torch.float32).split(BATCH)
        return torch.cat([self.network_(batch) for batch in batches]).numpy()


class NetworkClassifier(ClassifierMixin, _Network):
    """A network that minimizes cross-entropy."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._train(X, torch.tensor(labels), len(self.classes_), nn.CrossEntropyLoss())
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self._outputs(X).argmax(axis=1)]


class NetworkRegressor(RegressorMixin, _Network):
    """A network that minimizes the squared error."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self._train(X, torch.tensor(y[:, None], dtype=torch.float32), 1, nn.MSELoss())
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(X)[:, 0]

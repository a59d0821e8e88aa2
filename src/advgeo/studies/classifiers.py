"""What the stages that train a classifier share."""

from abc import abstractmethod
from dataclasses import dataclass

from torch import nn

from advgeo.device import default_device
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store


@dataclass(frozen=True)
class ClassifierStage[Network: nn.Module](Stage):
    @abstractmethod
    def untrained(self) -> Network:
        """The network that training starts from."""

    def load(self, store: Store) -> Network:
        model = self.untrained()
        model.load_state_dict(store.weights(self))
        return model.to(default_device()).eval()

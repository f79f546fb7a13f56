"""What a plugin needs to train networks. Import it where it is used, since it loads torch."""

from automl.nets.assemble import ACTIVATIONS
from automl.nets.inference import predict, vargrad
from automl.nets.trainer import TrainingPlan, train

__all__ = ["ACTIVATIONS", "TrainingPlan", "predict", "train", "vargrad"]

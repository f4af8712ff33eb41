"""Fits the classifier to the example sentences, and rewrites the weights that ship with the package."""

from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.personal.classifier import fit, save

if __name__ == "__main__":
    save(fit(OnnxModel(DEFAULT_EMBEDDER)))

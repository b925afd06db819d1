"""The torch modules, for training and the torch backend."""

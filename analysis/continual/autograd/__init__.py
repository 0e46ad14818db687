"""The autograd engine trains any network, one node at a time, on the learner's own loss."""

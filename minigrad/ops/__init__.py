"""The ops, a file for each family. `minigrad` and `Tensor` give them their public names."""

"""Times minigrad against its peers. Run `make bench`; docs/speed.md explains the method."""

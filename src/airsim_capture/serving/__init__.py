"""A simulator of ours behind AirSim's protocol, for scripts and tests that have no Unreal."""

"""AirSim, Colosseum and Cosys-AirSim, reached over their msgpack-RPC protocol."""

"""What a person looks like: choices made from their seed, and the surfaces and textures built from them."""

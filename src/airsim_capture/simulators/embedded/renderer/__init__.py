"""The rasteriser: textures, visibility, light and shading."""

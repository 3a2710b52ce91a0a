"""The capture folder, the HDF5 format and previews."""

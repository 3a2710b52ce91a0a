# A student for edge devices: 15 patches to a crop, where `accurate` has 90. Keys left out are as in accurate.yaml.
# Start it from an accurate model, which then also teaches it: --recipe fast --init MODEL
network:
  input: {height_px: 70, width_px: 42}
  mirror: false
  interpreter: null

early_input: null

loss: {teacher: 5.0}
optimiser: {backbone_rate: 1.2e-4}

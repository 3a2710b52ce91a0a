# A drone's camera, its video link and a person detector. security.yaml explains the keys.
exposure_stops: [-0.7, 0.5]
warmth: [-0.06, 0.06]
tint: [-0.03, 0.03]
saturation: [0.75, 1.2]
gamma: [0.85, 1.2]
black_level: [0, 0.07]
blur_px: [0.2, 0.7]
motion_px: [0, 1.8]
sharpen: [0, 0.6]
noise: [0.5, 3]
jpeg_quality: [60, 95]
box_margin: [-0.02, 0.05]
box_jitter: 0.03
box_cut_off: 0.02
drift: 0.3

# A drone's views, out to about 10 px at the default camera and up to straight down. Copy this file, change it, and
# pass it as --preset; or write only your changes, under `extends: aerial`. street.yaml explains the keys.
name: aerial
cameras: 4
distance_m: [6, 150]
elevation_deg: [10, 90]

activities: {walk: 7, stand: 2, phone: 1}
gestures: true

weather:
  sun: {odds: 5, overcast: [0, 0.5]}
  overcast: {odds: 3, overcast: [0.5, 1], side_light: [0, 0.6]}
  dusk: {odds: 1, sun_elevation_deg: [6, 18], overcast: [0.2, 0.9]}
  haze: {odds: 1, overcast: [0.3, 1], haze: [0.02, 0.1]}

people: {look_alikes: 0.15}

bystanders: {behind: 0.08, in_front: 0.02, cast: 16}
clutter: 0.2
obstacles: 0.05

effects:
  exposure_stops: [-0.6, 0.6]
  warmth: [-0.05, 0.05]
  tint: [-0.025, 0.025]
  saturation: [0.8, 1.2]
  gamma: [0.85, 1.2]
  black_level: [0, 0.05]
  blur_px: [0, 0.6]
  sharpen: [0, 0.5]
  noise: [0, 2.5]
  jpeg_quality: [85, 100]
  drift: 0.8

boxes: {box_margin: [-0.02, 0.03], box_jitter: 0.02, box_cut_off: 0.02}

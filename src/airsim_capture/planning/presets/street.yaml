# Security cameras' views. Copy this file, change it, and pass it as --preset; or write only your changes, under
# `extends: street`. A part that is left out, or null, is switched off. One number stands for both ends of a span.
name: street
cameras: 240                # a person's views take turns among them; a match counts only across cameras
fixed_cameras: true         # each keeps its place, and roughly its direction, distance and elevation
distance_m: [7, 22]         # drawn on a log scale
elevation_deg: [0, 22]

activities: {walk: 14, stand: 2, phone: 2, cycle: 1}    # odds
gestures: true              # each view has its own stride, lean, glance and arms

weather:                    # overcast 0 is full sun, and 1 has no shadows; haze 1 halves contrast at 23 m
  sun: {odds: 3, sun_elevation_deg: [20, 80], overcast: [0, 0.6], side_light: [0, 0.5]}
  overcast: {odds: 5, sun_elevation_deg: [25, 85], overcast: [0.6, 1], side_light: [0, 1]}
  dusk: {odds: 1, sun_elevation_deg: [4, 16], overcast: [0.3, 0.9], side_light: [0, 0.7]}
  haze: {odds: 1, overcast: [0.5, 1], haze: [0.15, 0.6], side_light: [0, 0.7]}

people:                     # for --random
  look_alikes: 0.5          # the share who resemble an earlier person
  patterns: true
  prints: true
  folds: true
  bags: true
  # tops: {folder: my/shirts, share: 0.5}       # your own pictures, from the folder that holds this file
  # bottoms: {folder: my/cloth, share: 0.2}

bystanders: {behind: 0.25, in_front: 0.08, cast: 160}    # shares of views, and how many people take turns
clutter: 0.9                # the share of views with bicycles, walls, rails and the like behind the person
obstacles: 0.14             # and with one in the way
# backgrounds: {folder: my/streets, share: 0.3}

effects:                    # each camera draws its settings from these spans
  exposure_stops: [-1.1, 1]
  warmth: [-0.11, 0.05]     # red gains this share, and blue loses it
  tint: [-0.045, 0.025]     # green gains this share
  crosstalk: [-0.15, 0.45]  # above 0, teal turns blue and red turns orange
  saturation: [0.4, 1.35]
  gamma: [0.8, 1.3]         # above 1 darkens the middle tones
  contrast: [-0.1, 0.7]
  black_level: [0.01, 0.12]
  white_level: [0.9, 1]
  blur_px: [0, 1.5]         # the deviation of a Gaussian
  motion_px: [0, 2]
  sharpen: [0, 1.3]
  noise: [0.5, 3]           # its deviation, in levels of 255
  jpeg_quality: [25, 95]
  drift: 0.2                # 0 keeps a camera's settings for all its pictures, 1 draws them anew for each

boxes:                      # a detector's, instead of the mask's
  box_aspect: [0.3, 0.41]   # width over height, whatever the stride
  box_margin: [-0.04, 0.02] # every edge moves outward by this share of the side
  box_jitter: 0.025         # the deviation of each edge
  box_cut_off: 0.07         # the share of boxes that lose the legs or the head
  box_loose: 0.06           # and that are far too large

# For trainings of a few minutes, such as the demo's: three times as fast to use as `accurate`, whose other keys it has.
network:
  input: {height_px: 154, width_px: 70}
  mirror: false

budget: {minutes: 2}

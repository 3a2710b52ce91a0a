# A security camera's views. Copy this file, change it, and pass it as --preset.
name: street
cameras: 6                  # views take turns among them; a match counts only across cameras
distance_m: [8, 18]         # drawn evenly on a log scale; all other spans are drawn evenly
elevation_deg: [2, 22]
sun_elevation_deg: [25, 75]
overcast: [0, 1]            # 0 is full sun, 1 has no shadows
activities: {walk: 7, stand: 2, phone: 1}

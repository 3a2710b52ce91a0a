# The bundled cast of synthetic people. Each of the 26 attributes is both present and absent.
people:
  - name: ada
    height_m: 1.68
    attributes: {gender: female, hair: long, sleeves: short, lower_length: short, lower_type: dress,
                 hat: false, backpack: false, bag: false, handbag: true, upper_color: yellow, lower_color: black}
  - name: ben
    height_m: 1.80
    attributes: {gender: male, hair: short, sleeves: short, lower_length: long, lower_type: pants,
                 hat: false, backpack: true, bag: false, handbag: false, upper_color: red, lower_color: blue}
  - name: cleo
    height_m: 1.66
    attributes: {gender: female, hair: long, sleeves: long, lower_length: long, lower_type: pants,
                 hat: false, backpack: true, bag: false, handbag: false, upper_color: purple, lower_color: white}
  - name: dev
    height_m: 1.77
    attributes: {gender: male, hair: short, sleeves: long, lower_length: long, lower_type: pants,
                 hat: false, backpack: false, bag: true, handbag: false, upper_color: white, lower_color: gray}
  - name: eli
    height_m: 1.74
    attributes: {gender: male, hair: short, sleeves: short, lower_length: short, lower_type: pants,
                 hat: true, backpack: false, bag: false, handbag: false, upper_color: green, lower_color: brown}
  - name: farah
    height_m: 1.62
    attributes: {gender: female, hair: short, sleeves: short, lower_length: long, lower_type: dress,
                 hat: false, backpack: false, bag: true, handbag: false, upper_color: black, lower_color: pink}
  - name: gus
    height_m: 1.85
    attributes: {gender: male, hair: short, sleeves: long, lower_length: long, lower_type: pants,
                 hat: true, backpack: false, bag: false, handbag: false, upper_color: gray, lower_color: green}
  - name: hana
    height_m: 1.59
    attributes: {gender: female, hair: long, sleeves: short, lower_length: short, lower_type: pants,
                 hat: false, backpack: false, bag: false, handbag: true, upper_color: blue, lower_color: yellow}
  - name: ivo
    height_m: 1.72
    attributes: {gender: male, hair: long, sleeves: short, lower_length: short, lower_type: pants,
                 hat: false, backpack: true, bag: false, handbag: false, upper_color: white, lower_color: purple}
  - name: june
    height_m: 1.71
    attributes: {gender: female, hair: long, sleeves: long, lower_length: long, lower_type: dress,
                 hat: true, backpack: false, bag: true, handbag: false, upper_color: black, lower_color: blue}

"""The Blender Cycles peer of random_views.py. The town stays in memory; people, things and the sun change each view."""

import bpy
import numpy as np
from mathutils import Vector
from render_cycles import CyclesRenderer, add_object, textured
from render_peer import serve

GROUND_LAYER_M = 2e-4
"""Our renderer paints layers of ground over each other. A ray tracer needs them apart."""


def fill(mesh, points, triangles, uv):
    """In bulk, which is the quickest way that Blender offers."""
    mesh.clear_geometry()
    mesh.vertices.add(len(points))
    mesh.attributes["position"].data.foreach_set("vector", points.astype("f4").ravel())
    mesh.loops.add(triangles.size)
    mesh.attributes[".corner_vert"].data.foreach_set("value", triangles.astype("i4").ravel())
    mesh.polygons.add(len(triangles))
    mesh.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype="i4"))
    mesh.uv_layers.new().uv.foreach_set("vector", uv[triangles].astype("f4").ravel())
    mesh.update(calc_edges=True)


def tinted(picture):
    material = textured(picture)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    tint, product = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeVectorMath")
    tint.attribute_name, product.operation = "tint", "MULTIPLY"
    links.new(nodes["Image Texture"].outputs["Color"], product.inputs[0])
    links.new(tint.outputs["Vector"], product.inputs[1])
    links.new(product.outputs["Vector"], nodes["Diffuse BSDF"].inputs["Color"])
    return material


def fill_scenery(mesh, corners, tints, textures):
    flat = corners.reshape(-1, 5)
    if not len(flat):
        mesh.clear_geometry()
        return
    fill(mesh, flat[:, :3], np.arange(len(flat)).reshape(-1, 3), flat[:, 3:])
    mesh.attributes.new("tint", "FLOAT_VECTOR", "FACE").data.foreach_set("vector", (tints**2.2).astype("f4").ravel())
    mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", textures.astype("i4"))


class RandomViewsRenderer(CyclesRenderer):
    def populate(self):
        data = self.data
        self.sun = self.light(*data["palettes"][0, :3])
        town, self.things, self.crowd = (add_object(bpy.data.meshes.new("mesh")).data for _ in range(3))
        for number in range(data["town_texture_count"]):
            material = tinted(data[f"town_texture_{number}"])
            town.materials.append(material)
            self.things.materials.append(material)
        corners, ground = data["town_corners"].copy(), int(data["ground_faces"])
        corners[:ground, :, 2] -= (ground // 2 - np.arange(ground)[:, None] // 2) * GROUND_LAYER_M
        fill_scenery(town, corners, data["town_tints"], data["town_textures"])
        self.crowd.materials.append(textured(data["texture_0"]))
        self.cloth = self.crowd.materials[0].node_tree.nodes["Image Texture"].image

    def show(self, view):
        def of(*names):
            return (self.data[f"{name}_{view}"] for name in names)

        fill(self.crowd, *of("points", "triangles", "uv"))
        fill_scenery(self.things, *of("things_corners", "things_tints", "things_textures"))
        picture = self.data[f"texture_{view}"]
        self.cloth.scale(*picture.shape[1::-1])
        self.cloth.pixels.foreach_set((picture / np.float32(255)).ravel())
        self.cloth.update_tag()
        # In place of clearing the town's trees and buildings from the line of sight.
        self.scene.camera.data.clip_start = max(self.data["distances"][view] - 3, 0.1)
        toward_sun, sun, sky = self.data["palettes"][view, :3]
        self.sun.data.color, self.sun.rotation_euler = sun, Vector(toward_sun).to_track_quat("Z", "Y").to_euler()
        self.scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*sky, 1)


if __name__ == "__main__":
    serve(RandomViewsRenderer, __file__)

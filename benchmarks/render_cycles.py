"""The Blender Cycles peer of render.py: four samples, direct light only, no denoising, and the scene kept in memory.

The clock does not include reading the picture back or making a mask.
"""

import math

import bpy
import numpy as np
from mathutils import Matrix, Vector
from render_peer import serve


def textured(picture, tint=(1, 1, 1)):
    image = bpy.data.images.new("texture", *picture.shape[1::-1])
    image.pixels.foreach_set((picture / 255 * (*tint, 1)).clip(0, 1).astype("f4").ravel())
    material = bpy.data.materials.new("material")
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, diffuse = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeBsdfDiffuse")
    texture.image = image
    links.new(texture.outputs["Color"], diffuse.inputs["Color"])
    links.new(diffuse.outputs["BSDF"], nodes["Material Output"].inputs["Surface"])
    return material


def add_mesh(points, triangles, uv, materials, material_of_triangle):
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(points.tolist(), [], triangles.tolist(), shade_flat=False)
    mesh.uv_layers.new().data.foreach_set("uv", uv[triangles].astype("f4").ravel())
    for material in materials:
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", material_of_triangle.astype("i4"))
    return add_object(mesh)


def add_object(data):
    added = bpy.data.objects.new("object", data)
    bpy.context.scene.collection.objects.link(added)
    return added


class CyclesRenderer:
    def __init__(self, data, threads):
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self.data, self.scene, self.shown = data, bpy.context.scene, None
        self._configure(threads)
        self.populate()
        self.scene.camera = add_object(bpy.data.cameras.new("camera"))
        self.scene.camera.data.sensor_fit = "HORIZONTAL"

    def populate(self):
        data = self.data
        self.light(*data["palette"][:3])
        paving = [textured(data["paving_texture"], data["paving_tint"])]
        add_mesh(data["paving"][:, :3], np.arange(6).reshape(2, 3), data["paving"][:, 3:], paving, np.zeros(2))
        self.people = [self._person(number) for number in range(data["scene"].max() + 1)]

    def _configure(self, threads):
        render, cycles = self.scene.render, self.scene.cycles
        render.engine, render.threads_mode, render.threads = "CYCLES", "FIXED", threads
        render.use_persistent_data, render.use_compositing, render.use_sequencer = True, False, False
        cycles.samples, cycles.max_bounces, cycles.pixel_filter_type = 4, 0, "BOX"
        cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
        self.scene.view_settings.view_transform = "Standard"

    def light(self, toward_sun, sun, sky):
        lamp = add_object(bpy.data.lights.new("sun", "SUN"))
        lamp.data.color, lamp.data.energy = sun, math.pi
        lamp.rotation_euler = Vector(toward_sun).to_track_quat("Z", "Y").to_euler()
        self.scene.world = bpy.data.worlds.new("sky")
        self.scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*sky, 1)
        self.scene.world.cycles.sampling_method = "NONE"
        return lamp

    def _person(self, number):
        points, triangles, uv, pictures, materials = (
            self.data[f"{name}_{number}"] for name in ("points", "triangles", "uv", "textures", "materials")
        )
        person = add_mesh(points, triangles, uv, [textured(picture) for picture in pictures], materials)
        person.hide_render = True
        return person

    def show(self, view):
        person = self.people[self.data["scene"][view]]
        if person is not self.shown:
            for each in self.people:
                each.hide_render = each is not person
            self.shown = person

    def draw(self, view):
        self.show(view)
        camera, render = self.scene.camera, self.scene.render
        left, top, right, bottom = self.data["window"][view].tolist()
        (focal, _, centre_x), (_, _, centre_y), _ = self.data["intrinsics"]
        width = right - left
        render.resolution_x, render.resolution_y = width, bottom - top
        camera.data.lens = focal * camera.data.sensor_width / width
        camera.data.shift_x = ((left + right) / 2 - centre_x) / width
        camera.data.shift_y = (centre_y - (top + bottom) / 2) / width
        camera.matrix_world = Matrix(np.linalg.inv(self.data["world_to_camera"][view]) @ np.diag([1, -1, -1, 1]))
        bpy.ops.render.render()

    def picture(self, view, folder):
        self.draw(view)
        path = str(folder / "cycles.png")
        bpy.data.images["Render Result"].save_render(path)
        image = bpy.data.images.load(path)
        return (np.reshape(image.pixels, (*tuple(image.size)[::-1], 4))[::-1] * 255).round().astype(np.uint8)


if __name__ == "__main__":
    serve(CyclesRenderer, __file__)

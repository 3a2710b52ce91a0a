"""The moderngl peer of render.py: two draw calls and one read a view, with 4x multisampling and the mask in alpha.

It is handed our baked vertex light and shadow textures, and every matrix is made before the clock starts.
"""

import moderngl
import numpy as np
from render_peer import serve

PERSON = {
    "vertex_shader": """#version 330
        uniform mat4 matrix; in vec3 point, uvw, light; out vec3 place, lit;
        void main() { gl_Position = matrix * vec4(point, 1); place = uvw; lit = light; }""",
    "fragment_shader": """#version 330
        uniform sampler2DArray cloth; in vec3 place, lit; out vec4 colour;
        void main() { colour = vec4(texture(cloth, place).rgb * lit, 1); }""",
}
PAVING = {
    "vertex_shader": """#version 330
        uniform mat4 matrix, to_shadow; uniform mat3 to_footprint; in vec3 point; in vec2 uv;
        out vec2 on_paving, on_footprint; out vec3 on_shadow;
        void main() {
            gl_Position = matrix * vec4(point, 1); on_paving = uv;
            on_footprint = (to_footprint * vec3(point.xy, 1)).xy; on_shadow = (to_shadow * vec4(point, 1)).xyz;
        }""",
    "fragment_shader": """#version 330
        uniform sampler2D paving, footprint; uniform sampler2DShadow shadow; uniform vec3 shaded, sunlit;
        in vec2 on_paving, on_footprint; in vec3 on_shadow; out vec4 colour;
        void main() {
            vec2 taken = texture(footprint, on_footprint).rg;
            vec3 light = mix(shaded, sunlit, texture(shadow, on_shadow) * (1 - taken.r)) * (1 - 0.6 * taken.g);
            colour = vec4(texture(paving, on_paving).rgb * light, 0);
        }""",
}
NEAR_M, FAR_M, SHADOW_RANGE_M = 1.0, 100.0, 400.0


def as_bytes(array, dtype="f4"):
    return np.ascontiguousarray(array, dtype).tobytes()


class GlRenderer:
    def __init__(self, data, _threads):
        self.data, self.gl = data, moderngl.create_context(standalone=True, backend="egl")
        self.gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        self.gl.front_face = "cw"  # Rows run downward, as in the picture.
        self.person_program, self.paving_program = self.gl.program(**PERSON), self.gl.program(**PAVING)
        self.people = [self._person(number) for number in range(data["scene"].max() + 1)]
        self.paving = self._paving()
        self.matrices = [self._matrix(*view) for view in zip(data["world_to_camera"], data["window"], strict=True)]
        self.sizes = [(right - left, bottom - top) for left, top, right, bottom in data["window"].tolist()]
        self.targets, self.scene = {}, None

    def _texture(self, picture, repeats=True):
        texture = self.gl.texture(picture.shape[:2], 4, as_bytes(picture, "u1"))
        texture.build_mipmaps()
        texture.repeat_x = texture.repeat_y = repeats
        return texture

    def _person(self, number):
        points, uv, light, triangles, materials, pictures, footprint, footprint_picture = (
            self.data[f"{name}_{number}"]
            for name in (
                "points",
                "uv",
                "light",
                "triangles",
                "materials",
                "textures",
                "footprint",
                "footprint_texture",
            )
        )
        layers = np.zeros(len(points))
        layers[triangles] = materials[:, None]
        vertices = self.gl.buffer(as_bytes(np.column_stack([points, uv, layers, light])))
        layout = [(vertices, "3f 3f 3f", "point", "uvw", "light")]
        mesh = self.gl.vertex_array(self.person_program, layout, self.gl.buffer(as_bytes(triangles, "i4")))
        cloth = self.gl.texture_array((128, 128, len(pictures)), 4, as_bytes(pictures, "u1"))
        cloth.build_mipmaps()
        return mesh, cloth, self._texture(footprint_picture, False), as_bytes(np.vstack([footprint, [0, 0, 1]]).T)

    def _paving(self):
        data, program, side = self.data, self.paving_program, len(self.data["shadow_nearness"])
        self.shadow = self.gl.depth_texture((side, side), as_bytes(data["shadow_nearness"] / SHADOW_RANGE_M))
        self.shadow.compare_func, self.shadow.filter = ">=", (moderngl.LINEAR, moderngl.LINEAR)
        self.paving_texture = self._texture(data["paving_texture"])
        self.paving_texture.use(1)
        self.shadow.use(3)
        program["paving"], program["footprint"], program["shadow"] = 1, 2, 3
        to_shadow = np.vstack([data["shadow_matrix"] / [[side], [side], [SHADOW_RANGE_M]], [0, 0, 0, 1]])
        program["to_shadow"].write(as_bytes(to_shadow.T))
        toward_sun, sun, sky = data["palette"][:3]
        program["shaded"] = tuple(data["paving_tint"] * np.sqrt(sky))
        program["sunlit"] = tuple(data["paving_tint"] * np.sqrt(sky + sun * toward_sun[2]))
        return self.gl.vertex_array(program, [(self.gl.buffer(as_bytes(data["paving"])), "3f 2f", "point", "uv")])

    def _matrix(self, world_to_camera, window):
        projection, size = np.zeros((4, 4)), window[2:] - window[:2]
        projection[:2, :3] = self.data["intrinsics"][:2]
        projection[:2, 2] -= window[:2] + size / 2
        projection[:2] /= size[:, None] / 2
        projection[2:, 2:] = [[(FAR_M + NEAR_M) / (FAR_M - NEAR_M), -2 * FAR_M * NEAR_M / (FAR_M - NEAR_M)], [1, 0]]
        return as_bytes((projection @ world_to_camera).T)

    def _target(self, size):
        """Clearing and resolving cost as much as the buffer is large, so there is one for each class of size."""
        size = tuple(-(-side // 16) * 16 for side in size)
        if size not in self.targets:
            colour, depth = self.gl.renderbuffer(size, samples=4), self.gl.depth_renderbuffer(size, samples=4)
            self.targets[size] = self.gl.framebuffer(colour, depth), self.gl.framebuffer(self.gl.renderbuffer(size))
        return self.targets[size]

    def draw(self, view):
        size, scene = self.sizes[view], self.data["scene"][view]
        mesh, cloth, footprint, to_footprint = self.people[scene]
        if scene != self.scene:
            self.scene = scene
            cloth.use(0)
            footprint.use(2)
            self.paving_program["to_footprint"].write(to_footprint)
        samples, resolved = self._target(size)
        samples.viewport = (0, 0, *size)
        samples.use()
        samples.clear()
        for each in (mesh, self.paving):
            each.program["matrix"].write(self.matrices[view])
            each.render()
        self.gl.copy_framebuffer(resolved, samples)
        return np.frombuffer(resolved.read(size, 4), np.uint8).reshape(size[1], size[0], 4)

    def picture(self, view, _folder):
        return self.draw(view)


if __name__ == "__main__":
    serve(GlRenderer, __file__)

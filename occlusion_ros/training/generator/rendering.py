"""Ray casting with Embree: colour with soft shadows and highlights, and exact depth."""

from dataclasses import dataclass

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.random import Generator

from occlusion_ros.training.generator.layouts import Camera, Layout
from occlusion_ros.training.generator.textures import TILE

FAR = 40.0  # metres: the depth of a ray that hits nothing


@dataclass(frozen=True)
class View:
    rgb: np.ndarray  # uint8
    depth: np.ndarray  # float32 metres, exact at each pixel's centre
    facing: np.ndarray  # cosine between the surface's normal and the ray
    part: np.ndarray  # index of the mesh that is seen


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)[:, None]


class Renderer:
    def __init__(self, layout: Layout, atlas: np.ndarray, rng: Generator) -> None:
        meshes, materials = zip(*layout.parts, strict=True)
        starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
        vertices = np.concatenate([mesh.vertices for mesh in meshes]).astype(np.float32)
        self._faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
        self._normals = np.concatenate([mesh.normals for mesh in meshes]).astype(np.float32)
        self._part = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, vertices, self._faces.astype(np.int32))

        camera = layout.camera
        distances = [np.clip(np.linalg.norm(mesh.vertices[0] - camera.position), 0.7, 3.5) for mesh in meshes]
        self._paint = np.array(
            [
                (*m.colour, m.tile, m.texture_share, camera.focal / distance / m.texel_pixels, m.gloss)
                for m, distance in zip(materials, distances, strict=True)
            ],
            np.float32,
        )
        self._atlas, self._rng = atlas, rng
        self._lamp = (camera.position + rng.uniform([-1, 0, -0.6], [1, 0.7, 0.5])).astype(np.float32)
        self._lamp_size = float(rng.choice([0.003, 0.02, 0.06]))
        self._fill = _unit(rng.normal([0, 1, -0.5], 0.6, (1, 3)))[0].astype(np.float32)
        self._ambient = rng.uniform(0.15, 0.8)
        self._exposure = 0.0

    def __call__(self, camera: Camera) -> View:
        y, x = np.indices(camera.shape).reshape(2, -1)
        albedo, light, depth, facing, part = self._trace(camera, y, x)
        depth, facing, part = (values.reshape(camera.shape) for values in (depth, facing, part))

        # Shadow rays are noisy: smooth the light, but not across an outline.
        neighbours = np.ones((3, 3), np.uint8)
        outline = cv2.morphologyEx(np.log(depth), cv2.MORPH_GRADIENT, neighbours) > 0.015
        outline |= cv2.morphologyEx(part.astype(np.float32), cv2.MORPH_GRADIENT, neighbours) > 0
        inside = (~outline).astype(np.float32)
        smooth = cv2.blur(light.reshape(camera.shape) * inside, (3, 3)) / (cv2.blur(inside, (3, 3)) + 1e-6)
        radiance = albedo * np.where(outline.ravel(), light, smooth.ravel())[:, None]

        mixed = np.flatnonzero(outline)
        for dy, dx in ((-0.38, -0.1), (0.19, 0.38), (0.19, -0.28)) if len(mixed) else ():
            albedo, light, *_ = self._trace(camera, y[mixed] + dy, x[mixed] + dx)
            radiance[mixed] += albedo * light[:, None]
        radiance[mixed] /= 4

        # The first view sets the exposure, so that a stereo pair or a clip shares it.
        self._exposure = self._exposure or self._rng.uniform(0.5, 1.1) / (np.percentile(radiance[::17], 93) + 0.02)
        rgb = 255 * np.sqrt(np.clip(radiance * self._exposure, 0, 1))
        return View(rgb.astype(np.uint8).reshape(*camera.shape, 3), depth, facing, part)

    def _trace(self, camera: Camera, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, ...]:
        rays = camera.rays(y, x)
        origins = np.tile(camera.position.astype(np.float32), (len(rays), 1))
        hit = self._scene.run(origins, rays, output=1)
        face = np.maximum(hit["primID"], 0)
        for unset in ("u", "v", "Ng"):  # Embree leaves these uninitialised where a ray misses.
            hit[unset][hit["primID"] < 0] = 0
        depth = np.where(hit["primID"] < 0, FAR, np.clip(hit["tfar"], 0.01, FAR)).astype(np.float32)
        points, rays = origins + rays * depth[:, None], _unit(rays)
        a, b, c = (self._normals.take(corner, 0) for corner in self._faces.take(face, 0).T)
        normals = _unit(a + hit["u"][:, None] * (b - a) + hit["v"][:, None] * (c - a))
        facing = _dot(normals, rays)
        normals *= -np.sign(facing)[:, None]

        part = self._part[face]
        paint = self._paint.take(part, 0)
        to_lamp = self._lamp + self._lamp_size * (self._rng.random(points.shape, np.float32) * 2 - 1) - points
        reach = np.sqrt(_dot(to_lamp, to_lamp))
        to_lamp /= reach[:, None]
        above = points + normals * (1e-3 * depth[:, None])
        lit = self._scene.run(above, to_lamp.astype(np.float32), query="DISTANCE") > reach
        light = lit * np.maximum(_dot(normals, to_lamp), 0) * (3 / (1.5 + reach))
        light += self._ambient * (1 + 0.55 * (normals @ self._fill))
        highlight = lit * paint[:, 6] * np.exp(60 * (_dot(normals, _unit(to_lamp - rays)) - 1))
        return self._albedo(points, hit["Ng"], paint) + highlight[:, None], light, depth, np.abs(facing), part

    def _albedo(self, points: np.ndarray, normals: np.ndarray, paint: np.ndarray) -> np.ndarray:
        """Project each texture along the axis that its surface faces most."""
        nx, ny, nz = np.abs(normals).T
        u = np.where((nx > ny) & (nx > nz), points[:, 2], points[:, 0])
        v = np.where((ny >= nx) & (ny > nz), points[:, 2], points[:, 1])
        mirrored = np.stack([u, v], -1) * paint[:, 5:6] / (2 * TILE - 2)
        texels = np.abs(mirrored - np.rint(mirrored)) * (2 * TILE - 2)
        texels[:, 1] += TILE * paint[:, 3]
        x, y = (np.resize(axis, (len(texels) // 1024 + 1, 1024)) for axis in texels.T)
        texture = cv2.remap(self._atlas, x, y, cv2.INTER_LINEAR).reshape(-1, 3)[: len(points)]
        return paint[:, :3] + paint[:, 4:5] * (texture - paint[:, :3])

// How a tile's points are drawn: as discs that grow to close the gaps between them, coloured on the graphics card so
// that a change of colouring fetches nothing.

import { ShaderMaterial } from "../vendor/three.js";

/** What colours a point. The shader goes by the place in this list. */
export const SOURCES = /** @type {const} */ (["rgb", "height", "intensity", "class", "shard"]);

/** The same for every tile. Sizes are in the canvas's own pixels. */
export const screen = { focalPixels: { value: 1 }, pixelRatio: { value: 1 }, magnification: { value: 1 } };

const vertexShader = `
  attribute float intensity, classification, owner;
  attribute vec3 rgb;
  uniform int source;
  uniform sampler2D palette;
  uniform vec2 range, cut;
  uniform vec4 covered;
  uniform float spacing, originHeight, rgbGain, focalPixels, pixelRatio, magnification;
  varying vec3 colour;

  vec4 entry(float share) {
    return texture2D(palette, vec2((clamp(share, 0.0, 1.0) * 255.0 + 0.5) / 256.0, 0.5));
  }

  void main() {
    float value = source == ${SOURCES.indexOf("height")} ? originHeight + position.z : intensity;
    vec4 paint =
      source == ${SOURCES.indexOf("rgb")} ? vec4(rgb * rgbGain, 1.0) :
      source == ${SOURCES.indexOf("class")} ? entry(classification) :
      source == ${SOURCES.indexOf("shard")} ? entry(owner) :
      entry((value - range.x) / max(range.y - range.x, 1e-20));
    colour = paint.rgb;
    vec4 seen = modelViewMatrix * vec4(position, 1.0);
    float pixels = 1.8 * spacing * focalPixels / -seen.z;
    gl_PointSize = magnification * clamp(pixels, 2.0 * pixelRatio, 12.0 * pixelRatio);
    int quarter = int(position.x >= cut.x) + 2 * int(position.y >= cut.y);
    gl_Position = covered[quarter] > 0.5 || paint.a < 0.5 ? vec4(2.0, 2.0, 2.0, 1.0) : projectionMatrix * seen;
  }`;

const fragmentShader = `
  varying vec3 colour;

  void main() {
    if (length(gl_PointCoord - 0.5) > 0.55) discard;
    gl_FragColor = vec4(colour, 1.0);
  }`;

/**
 * @param {import("./tile.js").Tile} tile
 * @param {import("./colouring.js").Colouring} colouring
 */
export function pointMaterial({ sample, spacing, cut, covered }, colouring) {
  const uniforms = {
    ...screen,
    ...colouring.uniforms,
    spacing: { value: spacing },
    // A shader need not handle infinities.
    cut: { value: cut.clone().clampScalar(-3e38, 3e38) },
    covered: { value: covered },
    originHeight: { value: sample.origin[2] },
    // Some files keep 8 bits in the fields for 16.
    rgbGain: { value: sample.colours.some((value) => value > 255) ? 1 : 257 },
  };
  return new ShaderMaterial({ uniforms, vertexShader, fragmentShader });
}

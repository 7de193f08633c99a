// Draws a scene with eye-dome lighting: a pixel darkens by how steeply those around it rise toward the eye, which shows the
// shape of points that have no normals. Markers go on top, unlit.

import {
  BufferGeometry,
  DepthTexture,
  Mesh,
  PlaneGeometry,
  Points,
  Scene,
  ShaderMaterial,
  Vector2,
  WebGLRenderer,
  WebGLRenderTarget,
} from "../vendor/three.js";
import { screen } from "./material.js";

/** Finer screens cost more than they show. */
const PIXEL_RATIO_MAX = 2;

const LIGHTING = {
  vertexShader: `
    varying vec2 place;

    void main() {
      place = uv;
      gl_Position = vec4(position.xy, 0.0, 1.0);
    }`,
  fragmentShader: `
    uniform sampler2D colours, depths;
    uniform vec2 pixel, clip;
    uniform float focalPixels, pixelRatio;
    uniform bool isLit;
    varying vec2 place;

    float distanceAt(vec2 at) {
      return 1.0 / (clip.y - texture2D(depths, at).r * (clip.y - clip.x));
    }

    void main() {
      gl_FragColor = texture2D(colours, place);
      if (!isLit || gl_FragColor.a == 0.0) return;
      float own = distanceAt(place), hidden = 0.0;
      // Near looks draw edges, and far ones shade hollows.
      for (int look = 0; look < 16; look++) {
        float angle = float(look) * 0.392699, reach = pixelRatio * (look % 2 == 0 ? 1.4 : look % 4 == 1 ? 4.0 : 9.0);
        float rise = 1.0 - distanceAt(place + reach * pixel * vec2(cos(angle), sin(angle))) / own;
        float slope = max(rise * focalPixels / reach, 0.0);
        hidden += slope / (slope + 2.5) / 16.0;
      }
      gl_FragColor.rgb *= 1.15 * exp(-2.3 * hidden);
    }`,
};

const MARKER = {
  vertexShader: `
    uniform float pixelRatio;
    flat varying int isFirst;

    void main() {
      isFirst = int(gl_VertexID == 0);
      gl_PointSize = (isFirst == 1 ? 22.0 : 10.0) * pixelRatio;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    flat varying int isFirst;

    void main() {
      float radius = 2.0 * length(gl_PointCoord - 0.5);
      if (radius > 1.0 || (isFirst == 1 && radius < 0.5)) discard;
      vec3 colour = isFirst == 1 ? vec3(1.0) : vec3(1.0, 0.8, 0.2);
      gl_FragColor = vec4(radius > (isFirst == 1 ? 0.85 : 0.7) ? vec3(0.05) : colour, 1.0);
    }`,
};

export class Painter {
  scene = new Scene();
  #target = new WebGLRenderTarget(1, 1, { depthTexture: new DepthTexture(1, 1) });
  #uniforms = {
    ...screen,
    colours: { value: this.#target.texture },
    depths: { value: this.#target.depthTexture },
    pixel: { value: new Vector2() },
    clip: { value: new Vector2() },
    isLit: { value: true },
  };
  #light = new Mesh(
    new PlaneGeometry(2, 2),
    new ShaderMaterial({ ...LIGHTING, uniforms: this.#uniforms, depthTest: false }),
  );
  #markers = new Points(
    new BufferGeometry(),
    new ShaderMaterial({ ...MARKER, uniforms: screen, depthTest: false, transparent: true }),
  );
  #front = new Scene().add(this.#light, this.#markers);

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const context = canvas.getContext("webgl2", { antialias: false, depth: false });
    if (!context) throw new Error("The viewer needs WebGL 2, which this browser lacks or has turned off.");
    this.renderer = new WebGLRenderer({ canvas, context });
    this.renderer.setClearAlpha(0);
    this.#light.frustumCulled = this.#markers.frustumCulled = false;
    this.mark([]);
  }

  /** @param {import("../vendor/three.js").Vector3[]} positions The first gets a ring, and the others dots. */
  mark(positions) {
    const markers = this.#markers;
    markers.visible = positions.length > 0;
    if (!markers.visible) return;
    markers.position.copy(positions[0]);
    markers.geometry.dispose();
    markers.geometry = new BufferGeometry().setFromPoints(positions.map((each) => each.clone().sub(positions[0])));
    // The ring is drawn last, so that no dot hides it.
    markers.geometry.setIndex([...positions.keys()].reverse());
  }

  /**
   * @param {import("../vendor/three.js").PerspectiveCamera} camera
   * @param {number} focalPixels
   * @param {{isLit: boolean, magnification: number}} style
   */
  draw(camera, focalPixels, { isLit, magnification }) {
    const { renderer } = this;
    const canvas = renderer.domElement;
    const ratio = Math.min(devicePixelRatio, PIXEL_RATIO_MAX);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * ratio) || 1);
    if (width !== this.#target.width || height !== this.#target.height) {
      renderer.setSize(width, height, false);
      this.#target.setSize(width, height);
    }
    screen.focalPixels.value = focalPixels * ratio;
    screen.pixelRatio.value = ratio;
    screen.magnification.value = magnification;
    this.#uniforms.pixel.value.set(1 / width, 1 / height);
    this.#uniforms.clip.value.set(camera.near, camera.far);
    this.#uniforms.isLit.value = isLit;
    renderer.setRenderTarget(this.#target);
    renderer.render(this.scene, camera);
    renderer.setRenderTarget(null);
    renderer.render(this.#front, camera);
  }

  /** A browser allows a page only a few contexts, and is slow to collect them. */
  dispose() {
    this.renderer.dispose();
    this.renderer.forceContextLoss();
  }
}

/** A point p of the layout is at `p * zoom + camera` on the screen. */
import type { Box, Point } from "./geometry";

export interface Camera extends Point {
  zoom: number;
}

interface Size {
  width: number;
  height: number;
}

const MARGIN = 40;

export function zoomAt(camera: Camera, factor: number, { x, y }: Point): Camera {
  const zoom = Math.max(0.01, Math.min(2, camera.zoom * factor));
  const ratio = zoom / camera.zoom;
  return { zoom, x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio };
}

export function fit(box: Box, { width, height }: Size, most = 1.1): Camera {
  const room = Math.min((width - 2 * MARGIN) / box.width, (height - 2 * MARGIN) / box.height);
  const zoom = Math.max(0.01, Math.min(most, room));
  return {
    zoom,
    x: width / 2 - (box.x + box.width / 2) * zoom,
    y: height / 2 - (box.y + box.height / 2) * zoom,
  };
}

/** Moves just enough to show the box whole. */
export function reveal(camera: Camera, box: Box, { width, height }: Size): Camera {
  const { zoom } = camera;
  const within = (offset: number, start: number, length: number, room: number) =>
    Math.max(
      MARGIN / 2 - start * zoom,
      Math.min(offset, room - MARGIN / 2 - (start + length) * zoom),
    );
  return {
    zoom,
    x: within(camera.x, box.x, box.width, width),
    y: within(camera.y, box.y, box.height, height),
  };
}

export function toLayout({ x, y, zoom }: Camera, box: Box): Box {
  return {
    x: (box.x - x) / zoom,
    y: (box.y - y) / zoom,
    width: box.width / zoom,
    height: box.height / zoom,
  };
}

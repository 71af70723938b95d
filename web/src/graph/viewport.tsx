/**
 * The part of the graph that pans and zooms. Moving it changes one transform and paints one canvas;
 * only the assets in sight have cards, and none when those would be too many or too small.
 */
import { Component, createRef } from "preact";
import { THEME_CHANGED } from "../shell/theme";
import { splitName } from "../ui/format";
import { Icon } from "../ui/icons";
import { type Camera, fit, reveal, toLayout, zoomAt } from "./camera";
import { Card } from "./card";
import { type Box, bounds, HEADING, overlap, type Point } from "./geometry";
import { paint, readPalette, type Scene } from "./paint";

const MOST_CARDS = 220;
const SMALLEST_CARD_ZOOM = 0.3;
const READABLE_ZOOM = 0.7;
const ZOOM_STEP = 1.4;
const PANS: Record<string, Point> = {
  ArrowDown: { x: 0, y: -80 },
  ArrowLeft: { x: 80, y: 0 },
  ArrowRight: { x: -80, y: 0 },
  ArrowUp: { x: 0, y: 80 },
};

interface Props extends Scene {
  onSelect: (names: string[], adds: boolean) => void;
  onOpen: (name: string) => void;
}

export class Viewport extends Component<Props, { cards: string[] }> {
  state = { cards: [] as string[] };
  private readonly frame = createRef<HTMLDivElement>();
  private readonly canvas = createRef<HTMLCanvasElement>();
  private readonly layer = createRef<HTMLDivElement>();
  private readonly sizes = new ResizeObserver(() => this.resized());
  private camera: Camera = { x: 0, y: 0, zoom: 1 };
  private size = { width: 0, height: 0 };
  private palette = readPalette();
  private request = 0;
  /** Until the visitor moves the camera, it keeps the whole graph in sight. */
  private isAutomatic = true;
  private wasDragged = false;

  componentDidMount() {
    if (this.frame.current) this.sizes.observe(this.frame.current);
    addEventListener(THEME_CHANGED, this.restyle);
    document.fonts.ready.then(this.restyle);
  }

  componentWillUnmount() {
    this.sizes.disconnect();
    removeEventListener(THEME_CHANGED, this.restyle);
    cancelAnimationFrame(this.request);
  }

  componentDidUpdate(before: Props) {
    if (before === this.props) return;
    if (before.layout !== this.props.layout) this.frameAll();
    else if (before.trace?.outline !== this.props.trace?.outline && this.props.lit)
      this.frameAssets([...this.props.lit]);
    else if (before.selected !== this.props.selected) this.revealSelected();
    this.redraw();
  }

  frameAssets(names: string[]): void {
    const boxes = names.flatMap((name) => this.props.layout.assets.get(name) ?? []);
    if (boxes.length > 0) this.move(fit(bounds(boxes), this.size, 1));
  }

  private frameAll(): void {
    this.move(fit(bounds(this.props.layout.namespaces.values()), this.size));
    this.isAutomatic = true;
    const { selected, trace, lit } = this.props;
    if (this.camera.zoom < SMALLEST_CARD_ZOOM) this.frameAssets([...((trace && lit) || selected)]);
  }

  private revealSelected(): void {
    const [name, another] = this.props.selected;
    const box = name === undefined ? undefined : this.props.layout.assets.get(name);
    if (box && !another) this.camera = reveal(this.camera, box, this.size);
  }

  private resized(): void {
    const isFirst = this.size.width === 0;
    this.size = {
      width: this.frame.current?.clientWidth ?? 0,
      height: this.frame.current?.clientHeight ?? 0,
    };
    if (isFirst || this.isAutomatic) this.frameAll();
    this.revealSelected();
    this.draw();
  }

  private readonly restyle = () => {
    this.palette = readPalette();
    this.redraw();
  };

  private move(camera: Camera): void {
    this.camera = camera;
    this.isAutomatic = false;
    this.redraw();
  }

  private pan({ x, y }: Point): void {
    this.move({ ...this.camera, x: this.camera.x + x, y: this.camera.y + y });
  }

  private zoom(factor: number, at = { x: this.size.width / 2, y: this.size.height / 2 }): void {
    this.move(zoomAt(this.camera, factor, at));
  }

  private redraw(): void {
    this.request ||= requestAnimationFrame(() => {
      this.request = 0;
      this.draw();
    });
  }

  private draw(): void {
    const canvas = this.canvas.current;
    const pen = canvas?.getContext("2d");
    if (!canvas || !pen || !this.layer.current) return;
    const { x, y, zoom } = this.camera;
    const { width, height } = this.size;
    const sight = toLayout(this.camera, {
      x: -100,
      y: -100,
      width: width + 200,
      height: height + 200,
    });
    const { assets } = this.props.layout;
    const inSight = new Set<string>();
    // Tab reaches every card of a small graph.
    for (const [name, box] of assets)
      if (assets.size <= 80 || overlap(box, sight)) inSight.add(name);
    const hasCards = inSight.size <= MOST_CARDS && zoom >= SMALLEST_CARD_ZOOM;
    const cards = hasCards ? [...inSight] : [];
    if (cards.join() !== this.state.cards.join()) this.setState({ cards });
    this.layer.current.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;

    const scale = devicePixelRatio;
    if (canvas.width !== Math.round(width * scale)) canvas.width = Math.round(width * scale);
    if (canvas.height !== Math.round(height * scale)) canvas.height = Math.round(height * scale);
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.setTransform(scale * zoom, 0, 0, scale * zoom, scale * x, scale * y);
    paint(pen, this.props, { sight, inSight, zoom, hasCards }, this.palette);
  }

  private pointOf({ clientX, clientY }: MouseEvent): Point {
    const { left = 0, top = 0 } = this.frame.current?.getBoundingClientRect() ?? {};
    return { x: clientX - left, y: clientY - top };
  }

  /** An asset, or all those of the namespace whose heading it is. */
  private namesAt(event: MouseEvent): string[] {
    const card = (event.target as Element).closest<HTMLElement>("[data-asset]");
    if (card) return [card.dataset.asset ?? ""];
    const spot = toLayout(this.camera, { ...this.pointOf(event), width: 0, height: 0 });
    const { assets, namespaces } = this.props.layout;
    const find = (boxes: Map<string, Box>, part: Partial<Box> = {}) =>
      [...boxes].find(([, box]) => overlap({ ...box, ...part }, spot))?.[0];
    const [asset, namespace] = [find(assets), find(namespaces, { height: HEADING })];
    return [...assets.keys()].filter((name) => name === asset || splitName(name)[0] === namespace);
  }

  private readonly onPointerDown = (down: PointerEvent) => {
    if (down.button !== 0 || !down.isPrimary) return;
    this.wasDragged = false;
    let last = down;
    const drag = new AbortController();
    const follow = (event: PointerEvent) => {
      const step = { x: event.clientX - last.clientX, y: event.clientY - last.clientY };
      if (!event.isPrimary || (!this.wasDragged && Math.hypot(step.x, step.y) < 4)) return;
      this.wasDragged = true;
      last = event;
      this.pan(step);
    };
    addEventListener("pointermove", follow, drag);
    addEventListener("pointerup", () => drag.abort(), drag);
    addEventListener("pointercancel", () => drag.abort(), drag);
  };

  private readonly onClick = (event: MouseEvent) => {
    if (this.wasDragged && event.detail > 0) return;
    // The first click of two may have moved the graph, by opening the panel.
    const [first, another] = this.props.selected;
    if (event.detail === 2 && first && !another) return this.props.onOpen(first);
    const names = this.namesAt(event);
    if (this.state.cards.length === 0) this.frameAssets(names);
    this.props.onSelect(names, event.shiftKey || event.ctrlKey || event.metaKey);
  };

  private readonly onWheel = (event: WheelEvent) => {
    event.preventDefault();
    const pixels = event.deltaMode === 0 ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.pan({ x: -(event.deltaX || event.deltaY) * pixels, y: 0 });
    else
      this.zoom(
        Math.exp(-event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.002)),
        this.pointOf(event),
      );
  };

  private readonly onKeyDown = (event: KeyboardEvent) => {
    const step = PANS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) this.pan(step);
    else if (event.key === "+" || event.key === "=") this.zoom(ZOOM_STEP);
    else if (event.key === "-") this.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") this.fitWhole();
    else if (event.key === "Escape") this.props.onSelect([], false);
    else return;
    event.preventDefault();
  };

  private readonly onFocusIn = ({ target }: FocusEvent) => {
    const card = target as HTMLElement;
    const box = this.props.layout.assets.get(card.dataset.asset ?? "");
    if (!box || !card.matches(":focus-visible")) return;
    const zoom = Math.max(this.camera.zoom, READABLE_ZOOM);
    this.move(reveal({ ...this.camera, zoom }, box, this.size));
  };

  private readonly fitWhole = () =>
    this.move(fit(bounds(this.props.layout.namespaces.values()), this.size));

  render({ layout, assets, selected, lit, trace }: Props) {
    return (
      <div class="viewport">
        <div
          ref={this.frame}
          class="frame"
          role="application"
          aria-label="Graph. Arrows pan, plus and minus zoom, and Tab goes through the assets in sight"
          tabIndex={0}
          onPointerDown={this.onPointerDown}
          onClick={this.onClick}
          onWheel={this.onWheel}
          onKeyDown={this.onKeyDown}
          onFocusIn={this.onFocusIn}
        >
          <canvas ref={this.canvas} />
          <div ref={this.layer} class="layer">
            {this.state.cards.map((name) => {
              const [asset, box] = [assets.get(name), layout.assets.get(name)];
              if (!asset || !box) return null;
              const isDim = lit !== undefined && !lit.has(name);
              return (
                <Card
                  key={name}
                  asset={asset}
                  box={box}
                  isSelected={selected.has(name)}
                  isDim={isDim}
                  steps={trace?.steps.get(name)}
                />
              );
            })}
          </div>
        </div>
        <div class="zoom">
          <button type="button" aria-label="Zoom in" onClick={() => this.zoom(ZOOM_STEP)}>
            <Icon name="plus" />
          </button>
          <button type="button" aria-label="Zoom out" onClick={() => this.zoom(1 / ZOOM_STEP)}>
            <Icon name="minus" />
          </button>
          <button type="button" aria-label="Show all" onClick={this.fitWhole}>
            <Icon name="fit" />
          </button>
        </div>
      </div>
    );
  }
}

import { Component } from "preact";
import type { GraphAsset } from "../api/types";
import { relative, splitName } from "../ui/format";
import { Icon } from "../ui/icons";
import { iconOf, kindOf, lookOf, Status, stateOf } from "../ui/status";
import type { Box } from "./geometry";
import type { Step } from "./trace";

interface Props {
  asset: GraphAsset;
  box: Box;
  isSelected: boolean;
  isDim: boolean;
  steps?: Step[];
}

const LONGEST_ON_ONE_LINE = 18;
const LONGEST_SHOWN = 60;

/** Long names often differ only at their ends, so they wrap, and then lose their middles. */
function Title({ asset }: { asset: GraphAsset }) {
  const [, own] = splitName(asset.name);
  if (own.length <= LONGEST_ON_ONE_LINE) {
    return (
      <span>
        <b>{own}</b>
        <small>{kindOf(asset)}</small>
      </span>
    );
  }
  const half = LONGEST_SHOWN / 2;
  const text = own.length > LONGEST_SHOWN ? `${own.slice(0, half - 1)}…${own.slice(-half)}` : own;
  // A line may break after an underscore, if the lines still suffice.
  const parts = text.length > 40 ? [text] : text.split(/(?<=_)/);
  return (
    <span class="long">
      <b>{parts.flatMap((part, i) => [part, <wbr key={i} />])}</b>
    </span>
  );
}

function Traced({ steps }: { steps: Step[] }) {
  const makers = steps.filter(({ role }) => role !== "filter");
  const names = (makers.length > 0 ? makers : steps).map(({ column }) => column ?? "any column");
  return (
    <span class={makers.length > 0 ? "foot traced" : "foot filtering"}>
      <Icon name="column" />
      <span class="mono">
        {makers.length === 0 && "filters: "}
        {names.join(", ")}
      </span>
    </span>
  );
}

/** The viewport takes its clicks. It is a class so that panning doesn't render it again. */
export class Card extends Component<Props> {
  shouldComponentUpdate(next: Props): boolean {
    return (Object.keys(next) as (keyof Props)[]).some((key) => next[key] !== this.props[key]);
  }

  render({ asset, box, isSelected, isDim, steps }: Props) {
    const state = stateOf(asset);
    return (
      <button
        type="button"
        class={`card ${lookOf(state ?? "").tone}${isDim ? " dim" : ""}`}
        style={{ left: box.x, top: box.y, width: box.width, height: box.height }}
        data-asset={asset.name}
        aria-pressed={isSelected}
        title={[asset.name, ...asset.reasons.map(({ message }) => message)].join("\n")}
      >
        <span class="head">
          <Icon name={iconOf(asset)} />
          <Title asset={asset} />
        </span>
        {steps ? (
          <Traced steps={steps} />
        ) : (
          <span class="foot">
            {state ? <Status state={state} /> : asset.updated_at && "Written"}
            <span class="age">{asset.updated_at && relative(asset.updated_at)}</span>
          </span>
        )}
      </button>
    );
  }
}

import { localTime } from "../ui/format";

export interface Sample {
  at: string;
  value: number;
  /** The value as it is shown, exactly. */
  text: string;
}

interface Props {
  title: string;
  /** Oldest first, and at least one. */
  samples: Sample[];
  tick: (value: number) => string;
  bars?: boolean;
}

const [LEFT, RIGHT, TOP, BOTTOM] = [52, 552, 10, 130];

/** A round step that cuts `span` into at most `parts`. */
export function roundStep(span: number, parts: number): number {
  const least = Math.max(1, span / parts);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function Chart({ title, samples, tick, bars }: Props) {
  const most = Math.max(1, ...samples.map(({ value }) => value));
  const step = roundStep(most, 4);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
  const slot = (RIGHT - LEFT) / samples.length;
  const x = (i: number) => LEFT + slot * (i + 0.5);
  const y = (value: number) => BOTTOM - ((BOTTOM - TOP) * value) / (ticks.at(-1) ?? 1);
  const line = samples.map(({ value }, i) => `${x(i)},${y(value)}`).join(" ");
  const bar = Math.min(28, slot * 0.7);
  const [first, last] = [samples[0], samples.at(-1)];
  return (
    <figure class="box chart">
      <figcaption>
        <span class="muted">{title}</span>
        <b>{last?.text}</b>
      </figcaption>
      <svg viewBox="0 0 560 154" role="img" aria-label={`${title}, by snapshot`}>
        {ticks.map((value) => (
          <g key={value}>
            <line x1={LEFT} x2={RIGHT} y1={y(value)} y2={y(value)} />
            <text x={LEFT - 8} y={y(value) + 3.5} text-anchor="end">
              {tick(value)}
            </text>
          </g>
        ))}
        {!bars && (
          <polygon points={`${x(0)},${BOTTOM} ${line} ${x(samples.length - 1)},${BOTTOM}`} />
        )}
        {!bars && <polyline points={line} />}
        {samples.map(({ at, value, text }, i) => (
          <g key={at}>
            <title>{`${text}, ${localTime(at)}`}</title>
            {bars ? (
              <rect x={x(i) - bar / 2} y={y(value)} width={bar} height={BOTTOM - y(value)} rx={2} />
            ) : (
              <circle cx={x(i)} cy={y(value)} r={3} />
            )}
          </g>
        ))}
        {first && first !== last && (
          <text x={LEFT} y={148}>
            {localTime(first.at)}
          </text>
        )}
        {last && (
          <text x={RIGHT} y={148} text-anchor="end">
            {localTime(last.at)}
          </text>
        )}
      </svg>
    </figure>
  );
}

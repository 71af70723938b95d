import { download, list, path } from "../api/client";
import { useLive } from "../api/live";
import type { ArtifactVersion, GraphAsset } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { bytes, count } from "../ui/format";
import { Icon } from "../ui/icons";
import { Action } from "../ui/notices";
import { Listing, RunLink, Time } from "../ui/parts";
import { Empty, Show } from "../ui/states";

export function Versions({ asset: { name } }: { asset: GraphAsset }) {
  const { root } = useWorkspace();
  const artifact = root + path`/artifacts/${name}`;
  const loaded = useLive(
    (signal) => list<ArtifactVersion>(`${artifact}/versions`, { signal }),
    [name],
  );
  const save = (version: number) =>
    download(`${name}-${version}.tar`, `${artifact}/content`, { query: { version } });
  return (
    <Show loaded={loaded}>
      {(versions) =>
        versions.length === 0 ? (
          <Empty icon="artifact" title="It has no versions" />
        ) : (
          versions.map(({ version, files, bytes: size, created_at, created_by, run }, i) => (
            <details key={version} class="box" open={i === 0}>
              <summary>
                <Icon name="chevron" />
                <b>Version {version}</b>
                <span class="muted">
                  {count(files.length, "file")}, {bytes(size)}
                </span>
                <span class="spacer" />
                <span class="muted">
                  <Time at={created_at} />, by {created_by}
                </span>
              </summary>
              <Listing
                rows={files}
                columns={{
                  File: (file) => <span class="mono">{file.path}</span>,
                  "SHA-256": ({ sha256 }) => (
                    <span class="mono muted" title={sha256}>
                      {sha256.slice(0, 16)}…
                    </span>
                  ),
                  "#Size": (file) => bytes(file.bytes),
                }}
              />
              <div class="box-head">
                <span class="muted">
                  {run ? (
                    <>
                      Built by run <RunLink id={run} task={name} />
                    </>
                  ) : (
                    "Uploaded"
                  )}
                </span>
                <Action icon="download" act={() => save(version)}>
                  Download tar
                </Action>
              </div>
            </details>
          ))
        )
      }
    </Show>
  );
}

/** The editor's text, kept in this tab for each entry of its history, and only for one person. */
const OWNER = "lakana-drafts-of";
const LATEST = "lakana-draft";

export function forgetDrafts(): void {
  sessionStorage.clear();
}

export function claimDrafts(person: string): void {
  if (sessionStorage.getItem(OWNER) !== person) forgetDrafts();
  sessionStorage.setItem(OWNER, person);
}

/** `linked` is the query in the entry's address. */
export function draftOf(entry: string, linked: string | null): string {
  return (
    sessionStorage.getItem(`${LATEST} ${entry}`) ?? linked ?? sessionStorage.getItem(LATEST) ?? ""
  );
}

export function saveDraft(entry: string, text: string): void {
  const save = () => {
    for (const item of [`${LATEST} ${entry}`, LATEST]) sessionStorage.setItem(item, text);
  };
  try {
    save();
  } catch {
    // The storage is full, so the older drafts make room.
    for (const item of Object.keys(sessionStorage))
      if (item !== OWNER) sessionStorage.removeItem(item);
    save();
  }
}

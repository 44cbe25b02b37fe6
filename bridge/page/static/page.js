// The page is whole without this, but for signing in. It adds values on hover, and notices a bridge that is gone.
"use strict";

const ASK_EVERY = 4000;
const PATIENCE = 5000;
const byId = (id) => document.getElementById(id);

function signIn(form) {
  // The code is in the fragment, which reaches neither a link preview nor a proxy's log.
  form.code.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  // Some previews run scripts, but none on the bridge's own machine.
  if (["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)) form.submit();
}

function showValues() {
  const tip = byId("tip");
  let shown = null;
  const show = (mark) => {
    shown?.classList.remove("shown");
    shown = mark;
    tip.hidden = !mark;
    if (!mark) return;
    mark.classList.add("shown");
    tip.textContent = mark.dataset.tip;
    const box = mark.getBoundingClientRect();
    const left = Math.min(box.left + box.width / 2 - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 8);
    const above = box.top - tip.offsetHeight - 8;
    tip.style.left = `${Math.max(8, left)}px`;
    tip.style.top = `${above > 0 ? above : box.bottom + 8}px`;
  };
  const marksOf = (event) => [...(event.target.closest?.("[data-marks]")?.querySelectorAll("[data-tip]") ?? [])];
  // A finger is wider than a mark, so the nearest one counts.
  const point = (event) => show(marksOf(event).findLast((mark, index) => !index || mark.getBoundingClientRect().left <= event.clientX));
  addEventListener("pointermove", point);
  addEventListener("pointerdown", point);
  addEventListener("scroll", () => show(shown?.closest(":focus-visible") && shown));
  addEventListener("focusin", (event) => event.target.matches(":focus-visible") && show(marksOf(event).at(-1)));
  addEventListener("keydown", (event) => {
    const marks = marksOf(event);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") show(null);
    if (step && marks.length) show(marks[marks.indexOf(shown) + step] ?? shown ?? marks.at(-1));
  });
}

async function redraw() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!fresh.getElementById("view")) return location.reload();
  // What the reader has typed or focused survives.
  const controls = () => [...byId("view").querySelectorAll("a, input, select, button, [tabindex='0']")];
  const focused = controls().indexOf(document.activeElement);
  const filter = document.querySelector(".filter");
  const caret = document.activeElement;
  byId("view").replaceWith(fresh.getElementById("view"));
  if (filter) document.querySelector(".filter")?.replaceWith(filter);
  (filter?.contains(caret) ? caret : controls()[focused])?.focus({ preventScroll: true });
  document.title = fresh.title;
}

function watchBridge() {
  let lookedAt = byId("view").dataset.lookedAt;
  const grey = (words) => {
    document.body.classList.toggle("gone", Boolean(words));
    byId("gone").hidden = !words;
    byId("gone").textContent = words && `${words} since ${lookedAt}. This is how things were then.`;
    if (words) document.title = "No news · Hermes";
  };
  const ask = async () => {
    if (document.hidden) return;
    let pulse;
    try {
      const answer = await fetch("pulse", { signal: AbortSignal.timeout(PATIENCE) });
      pulse = await answer.json();
    } catch {
      return grey("No answer from the bridge");
    }
    if (!pulse.signed_in) return location.reload();
    lookedAt = pulse.looked_at;
    if (pulse.is_stale) return grey("The bridge has not finished a look");
    const wasGone = document.body.classList.contains("gone");
    // A redraw that is too slow is tried again at the next pulse.
    if (wasGone || pulse.stamp !== byId("view").dataset.stamp) await redraw().then(() => grey(""), () => {});
  };
  setInterval(ask, ASK_EVERY);
  addEventListener("visibilitychange", ask);
}

if (byId("sign-in")) signIn(byId("sign-in"));
// A new link that is pasted over an old one differs only in its fragment, which loads nothing.
addEventListener("hashchange", () => location.pathname.endsWith("/sign-in") && location.assign(`sign-in?${Date.now()}${location.hash}`));
if (byId("view")) {
  showValues();
  watchBridge();
}

// The restaurant of an analysis page, with the table panel and the plots that follow it.

import { Problem } from "../requests.js";
import { hasResult, onResult, whileEmpty } from "../states.js";
import { throttle } from "../throttle.js";
import { keepInView, view } from "../view.js";
import { part } from "./element.js";
import { follower } from "./following.js";
import { History } from "./history.js";
import { Replay } from "./replay.js";
import { Restaurant } from "./restaurant.js";
import { offerFiles } from "./saving.js";
import { TablePanel } from "./table-panel.js";

/** Milliseconds between fetches of the plots and rows while the sweeps move by themselves. */
const UNATTENDED_REST = 3000;

/** @param {HTMLElement} root @param {import("../page.js").Page} page */
export function mount(root, page) {
  const base = `/ui/analyses/${root.dataset.restaurant}/restaurant`;
  const [card, form] = [part(root, ".dining"), part(root, ".dining form")];
  const partition = part(form, "[name=chain]");
  /** @type {HTMLSelectElement} */
  const colours = part(form, "[name=colour]");
  const attribute = () => /^attribute:(.*)/.exec(colours.value)?.[1] ?? "";
  // Only the summary has every row's table, so only it can be coloured by an attribute.
  colours.addEventListener("input", () => attribute() && (partition.value = "0"));
  partition.addEventListener("input", () => attribute() && (colours.selectedIndex = 0));
  keepInView(form, "", onChoice);
  // A link to a sweep is to a chain's replay.
  if (!partition.value || (view.get("chain") === null && view.get("sweep"))) partition.value = "1";
  offerSummary();
  if (!colours.value || (attribute() && partition.value !== "0")) colours.selectedIndex = 0;
  /** 0 is the summary partition. */
  const chain = () => Number(partition.value);
  const byLabel = () => colours.value !== "table";
  let selected = /^\d{1,15}$/.test(view.get("table") ?? "") ? Number(view.get("table")) : null;
  let described = false;

  const room = new Restaurant(part(root, ".restaurant"), { onSelect: select });
  const panel = new TablePanel(part(root, ".table-panel"), select);
  const chosenHistory = () => new History(base, chain(), attribute());
  const replay = new Replay(part(root, ".replay"), chosenHistory(), (moment, byHand) => {
    card.dataset.status = "ready";
    room.show(moment);
    describeTables();
    (byHand ? fetchDetails : fetchDetailsSoon)();
  });
  room.select(selected);
  room.onPaint = () => (root.dataset.sweep = String(replay.shown?.sweep));
  offerFiles(card, room, "restaurant", () =>
    chain() ? `Chain ${chain()}, sweep ${replay.shown?.sweep}` : "Summary partition",
  );

  const here = () => `${replay.history.query}&sweep=${replay.shown?.sweep ?? 0}`;
  const marked = () => (selected === null ? "" : `&table=${selected}`);
  const followers = [
    follower(
      root,
      "map",
      () => `${base}/map?${here()}&by_label=${byLabel()}${marked()}`,
      ({ customdata: [, table] }) => select(table === selected ? null : table),
    ),
    follower(root, "sizes", () => `${base}/sizes?${here()}${marked()}`),
    throttle(async () => {
      if (selected === null || !replay.shown) return;
      await panel.loadRows(`${base}/tables/${selected}?chain=${chain()}`, replay.shown.sweep);
    }, 80),
  ];
  const fetchDetailsSoon = throttle(() => fetchDetails(true), UNATTENDED_REST);

  function fetchDetails(mayWait = false) {
    for (const follow of followers) follow(mayWait);
  }

  function offerSummary() {
    partition.options[0].disabled = !hasResult();
    for (const option of colours.options) option.disabled = option.value.includes(":") && !hasResult();
    if (!hasResult() && partition.value === "0") partition.value = "1";
  }

  function describeTables() {
    panel.owner = chain() ? ` of chain ${chain()}` : "";
    part(root, ".replay").hidden = !chain();
    if (replay.shown) panel.show(replay.shown, selected, replay.history.labels, byLabel());
  }

  /** @param {number | null} table */
  function select(table) {
    selected = table;
    // A table's number means nothing without its chain.
    if (table !== null && chain()) view.set("chain", partition.value);
    view.set("table", table === null ? null : String(table));
    room.select(table);
    describeTables();
    fetchDetails();
  }

  function colour() {
    part(root, "[data-mix] h4").textContent = attribute() || "Labels";
    room.setLabels(replay.history.labels, byLabel());
  }

  /** @param {boolean} [afresh] */
  function onChoice(afresh) {
    // The default changes as the analysis ends, so a chosen chain is always written down.
    if (!afresh) view.set("chain", chain() ? partition.value : null);
    const stays = !afresh && chain() === replay.history.chain;
    if (stays && attribute() === replay.history.attribute) {
      colour();
      return select(selected);
    }
    replay.history = chosenHistory();
    described = false;
    // Each chain numbers its own tables.
    select(stays ? selected : null);
    load();
  }

  /** Fetch what the stream does not carry: the seating so far, and the labels' names. */
  const load = throttle(async () => {
    const { history } = replay;
    try {
      await history.load();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return say("error", error.message);
    }
    if (history !== replay.history) return;
    if (!history.latest) {
      fetchDetails();
      return say("empty", whileEmpty("The tables appear once the chains start, after any folds."));
    }
    if (!described) room.clear();
    described = true;
    colour();
    replay.seek();
  }, 100);

  /** @param {string} status @param {string} words */
  function say(status, words) {
    card.dataset.status = status;
    part(card, ".status").textContent = words;
  }

  onResult(() => {
    offerSummary();
    const unattended = !view.get("chain") && replay.pinned === null && selected === null;
    if (hasResult() && unattended) partition.value = "0";
    if (!chain() || chain() !== replay.history.chain) onChoice(true);
    else view.set("chain", partition.value);
  });
  page.on("seatings", ({ seatings }) => {
    if (!chain()) return;
    replay.history.push(seatings);
    if (described) replay.follow();
    else load();
  });
  page.onState(() => (described ? fetchDetails() : load()));
  load();
}

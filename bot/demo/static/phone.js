// One phone: a person's chat with the bot, and the suggestions under it.
import { drawMessage } from "./message.js";
import { element, post, request, showList } from "./shared.js";

const SUGGESTIONS_UP_FRONT = 4;
const TOAST_MS = 3000;
const ALERT_MS = 7000;

// Each person's newest message that any phone has shown.
const lastRead = new Map();

export class Phone {
  constructor(personId) {
    this.personId = personId;
    this.menuPrefix = null;
    this.root = document.querySelector("#seat").content.firstElementChild.cloneNode(true);
    this.input = this.find("textarea");
    this.messages = this.find(".messages");
    this.listen();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get person() {
    return this.state.people.find((person) => person.id === this.personId);
  }

  listen() {
    const picker = this.find("input[type=file]");
    picker.onchange = () => {
      this.attach(picker.files[0]);
      picker.value = "";
      this.input.focus();
    };
    this.find(".attach").onclick = () => picker.click();
    this.find(".attached button").onclick = () => this.attach(null);
    this.find(".replying button").onclick = () => this.replyTo(null);
    this.find(".person").onchange = (event) => this.handTo(Number(event.target.value));
    this.find(".commands").onclick = () => {
      this.showMenu(this.find(".menu").hidden ? "" : null);
      this.find(".menu button")?.focus();
    };
    this.find(".composer").onsubmit = (event) => {
      event.preventDefault();
      this.sendDraft();
    };
    this.input.oninput = () => this.showMenu(this.input.value.match(/^\/(\w*)$/)?.[1] ?? null);
    this.input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.sendDraft();
    };
    this.find(".phone").onkeydown = (event) => {
      if (event.key !== "Escape") return;
      this.showMenu(null);
      this.replyTo(null);
      this.input.focus();
    };
    // A photo has no height until it has loaded.
    this.messages.addEventListener("load", () => this.scrollToEnd(), true);
  }

  show(state) {
    this.state = state;
    const { name, messages, suggestions } = this.person;
    this.root.ariaLabel = `${name}'s phone`;
    this.find(".presence").textContent = state.up ? "bot" : state.dev?.problem ? "stopped" : "starting…";
    this.showMessages(messages);
    this.showMenu(this.menuPrefix);
    const [upFront, more] = this.root.querySelectorAll(".suggestions");
    const draw = (suggestion) => this.drawSuggestion(suggestion);
    showList(upFront, suggestions.slice(0, SUGGESTIONS_UP_FRONT), draw);
    showList(more, suggestions.slice(SUGGESTIONS_UP_FRONT), draw);
    this.find("details").hidden = suggestions.length <= SUGGESTIONS_UP_FRONT;
  }

  showMessages(messages) {
    const list = this.messages;
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
    const hadFocus = list.contains(document.activeElement);
    showList(list, messages, (message) => drawMessage(message, this));
    if (hadFocus && !list.contains(document.activeElement)) list.focus({ preventScroll: true });

    const newest = messages.at(-1);
    const arrived = newest && newest.id !== this.newestId;
    if (arrived || atEnd) this.scrollToEnd();
    if (arrived && newest.forceReply) this.replyTo(newest, { focus: false });
    this.newestId = newest?.id;
    lastRead.set(this.personId, newest?.id ?? 0);
  }

  /** Comes after every phone's `show`, since what another phone shows isn't unread. */
  showPeople() {
    const select = this.find(".person");
    const options = this.state.people.map(({ id, name, title, messages }) => {
      const unread = messages.filter((message) => !message.mine && message.id > (lastRead.get(id) ?? 0)).length;
      return { value: id, text: `${name} · ${title}${unread ? ` (${unread} new)` : ""}` };
    });
    showList(select, options, (option) => element("option", option));
    select.value = this.personId;
  }

  /** Lists the commands that start with `prefix`; null closes the menu. */
  showMenu(prefix) {
    this.menuPrefix = prefix;
    const commands = Object.entries(this.person.commands).filter(
      ([name]) => prefix !== null && name.startsWith(prefix),
    );
    const choose = (name) => {
      this.input.value = `/${name} `;
      this.showMenu(null);
      this.input.focus();
    };
    showList(this.find(".menu"), commands, ([name, description]) =>
      element("button", { onclick: () => choose(name) }, element("b", {}, `/${name}`), description),
    );
    this.find(".menu").hidden = !commands.length;
    this.find(".commands").ariaExpanded = commands.length > 0;
  }

  drawSuggestion({ label, text, sample }) {
    const onclick = () =>
      this.toastErrors(async () => {
        const file = sample && new File([await (await request(`/samples/${sample}`)).blob()], sample);
        await this.send({ text, file });
      });
    return element("button", { title: text, onclick }, sample ? `📎 ${label}` : label);
  }

  scrollToEnd() {
    this.messages.scrollTop = this.messages.scrollHeight;
  }

  handTo(personId) {
    this.personId = personId;
    this.newestId = null;
    this.clearDraft();
    this.messages.replaceChildren();
    this.show(this.state);
    this.showPeople();
  }

  replyTo(message, { focus = true } = {}) {
    this.repliedTo = message;
    this.showDraft(".replying", message && `Reply to ${message.sender}: ${message.text || message.file?.name}`);
    if (message && focus) this.input.focus();
  }

  attach(file) {
    this.file = file;
    this.showDraft(".attached", file && `📎 ${file.name}`);
    this.input.placeholder = file ? "Caption" : "Message";
  }

  showDraft(selector, text) {
    this.find(selector).hidden = !text;
    this.find(`${selector} span`).textContent = text ?? "";
  }

  clearDraft() {
    this.input.value = "";
    this.attach(null);
    this.replyTo(null);
    this.showMenu(null);
  }

  async sendDraft() {
    const draft = { text: this.input.value, file: this.file, reply_to: this.repliedTo?.id };
    if (!draft.text.trim() && !draft.file) return;
    this.clearDraft();
    if (await this.send(draft)) return;
    this.input.value = draft.text;
    this.attach(draft.file);
  }

  send(fields) {
    return this.toastErrors(() => post("/send", { person: this.personId, ...fields }));
  }

  async tap(message, data) {
    const answer = await this.toastErrors(() => post("/tap", { person: this.personId, message: message.id, data }));
    if (answer?.text) this.toast(answer.text, answer.alert ? ALERT_MS : TOAST_MS);
  }

  copy(text) {
    return this.toastErrors(async () => {
      await navigator.clipboard.writeText(text);
      this.toast("Copied");
    });
  }

  open(address) {
    const url = new URL(address.startsWith("t.me/") ? `https://${address}` : address, location.href);
    if (url.host === "t.me" && url.pathname === `/${this.state.bot}`) {
      this.openDeepLink(url.searchParams.get("start") ?? "");
    } else if (/^https?:$/.test(url.protocol)) {
      window.open(url, "_blank", "noopener,noreferrer");
    }
  }

  /** An invitation is meant for someone else, so ask whose phone it reaches. */
  openDeepLink(payload) {
    const dialog = document.querySelector("#open-link");
    const choices = this.state.people.toReversed().map(({ id, name, title }) => {
      const onclick = () => {
        this.handTo(id);
        this.send({ text: `/start ${payload}` });
      };
      return element("button", { onclick }, `${name} · ${title}`);
    });
    dialog.querySelector("form").replaceChildren(...choices, element("button", {}, "Cancel"));
    dialog.showModal();
  }

  toast(text, durationMs = TOAST_MS) {
    this.find(".toast").textContent = text;
    clearTimeout(this.toastTimer);
    this.toastTimer = setTimeout(() => this.find(".toast").replaceChildren(), durationMs);
  }

  async toastErrors(action) {
    try {
      return await action();
    } catch (error) {
      this.toast(error.message, ALERT_MS);
    }
  }
}

// The frame around the pages. Everything that a page shows follows from its address, so any link can be shared.
import { openSession, page, session } from './api.js';
import { clock, h, notice, paint, painter, sleep } from './dom.js';
import { jobsPage, originalPage } from './jobs.js';
import { groupsPage, journalPage } from './journal.js';
import { keysPage } from './keys.js';
import { messagePage } from './message.js';
import { overviewPage } from './overview.js';
import { deadLettersPage, retriesPage } from './queue.js';

const PAGES = {
  '': [overviewPage, '', 'deadletters'],
  dead: [deadLettersPage, '', 'deadletters'],
  retries: [retriesPage, '', 'deadletters'],
  keys: [keysPage, '', 'deadletters'],
  message: [messagePage, '', 'deadletters'],
  jobs: [jobsPage, 'jobs', 'deadletters'],
  original: [originalPage, 'jobs', 'deadletters'],
  journal: [journalPage, 'journal', 'messages'],
  groups: [groupsPage, 'groups', 'messages'],
};
// A phone has room only for the first part of a label.
const SECTIONS = { '': ['Queues'], jobs: ['Jobs', ' and audit'], journal: ['Find a message'], groups: ['Diagnoses'] };
const CLOSED = {
  deadletters: 'Expose the deadletters endpoint, and set management.endpoint.deadletters.access to read-only or unrestricted.',
  messages: 'This page needs the journal. Set secondwind.journal.enabled to true, expose the messages endpoint, and set management.endpoint.messages.access to read-only.',
};

const PATIENCE_MILLIS = 5000;

const main = document.getElementById('view');
let current;

// A page's place on the screen. Its polls end when the user leaves it.
function newView() {
  const [trouble, root] = [h('div.page'), h('div.page')];
  const problems = new Map();
  // Several polls mostly fail for one reason.
  const showProblems = painter(trouble, () => [...problems.values()].slice(0, 1).map(text => notice(text, 'bad')));
  const view = {
    root,
    title: text => (document.title = `${text} · Second Wind`),
    isOpen: () => current === view,
    // Asking for the page that is already open opens it again.
    go: target => (location.hash === target ? route() : (location.hash = target)),
    async every(millis, work) {
      let answered;
      const report = text => {
        if (text) problems.set(work, answered ? `${text} What you see is from ${clock(answered)}.` : text);
        else problems.delete(work);
        showProblems();
      };
      for (; view.isOpen(); await sleep(millis)) {
        if (document.hidden) continue;
        const late = setTimeout(() => problems.has(work) || report('The application is slow to answer.'), PATIENCE_MILLIS);
        try {
          await work();
          answered = Date.now();
          report(null);
        } catch (error) {
          report(error.message);
        }
        clearTimeout(late);
      }
    },
  };
  paint(main, trouble, root);
  return (current = view);
}

async function route() {
  const [, name, search] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/);
  const [show, section, endpoint] = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[''];
  paint(document.getElementById('sections'), Object.entries(SECTIONS).map(([key, [label, rest]]) =>
    h('a', { href: page(key), 'aria-current': key === section && 'page' }, label, rest && h('span.roomy', null, rest))));
  document.querySelector('dialog')?.close();
  const view = newView();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    if (session[endpoint]) await show(view, Object.fromEntries(new URLSearchParams(search)));
    else paint(view.root, notice(CLOSED[endpoint]));
  } catch (error) {
    view.root.append(notice(error.message, 'bad'));
  }
}

function setUpTheme() {
  const toggle = document.getElementById('theme');
  let dark = (localStorage.getItem('secondwind.dark') ?? String(matchMedia('(prefers-color-scheme: dark)').matches)) === 'true';
  const apply = () => {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    toggle.title = toggle.ariaLabel = dark ? 'Light theme' : 'Dark theme';
  };
  toggle.addEventListener('click', () => {
    dark = !dark;
    localStorage.setItem('secondwind.dark', dark);
    apply();
  });
  apply();
}

addEventListener('keydown', event => {
  const search = document.querySelector('input[type=search]');
  if (event.key === '/' && search && !event.target.closest('input, textarea, dialog')) {
    event.preventDefault();
    search.focus();
  }
});

setUpTheme();
try {
  await openSession();
  document.getElementById('application').textContent = session.application;
  const access = [session.user, session.readOnly && 'Read-only'].filter(Boolean).join(' · ');
  Object.assign(document.getElementById('access'), { hidden: !access, textContent: access, title: session.readOnly ?? '' });
  if (session.readOnly) document.getElementById('footer').textContent = session.readOnly;
  addEventListener('hashchange', route);
  route();
} catch (error) {
  paint(main, notice(error.message, 'bad'));
}

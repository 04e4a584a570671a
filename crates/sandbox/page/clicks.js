// Keeps a double click from doing a thing twice, or undoing it.

/** The second click would hit whatever the first has put in that place, such as Resume after Stop. */
export function ignoreSecondClicks() {
  addEventListener("click", stopIfSecond, { capture: true });
}

/** @param {MouseEvent} event */
function stopIfSecond(event) {
  const control = event.target instanceof Element && event.target.closest("a, button, summary");
  if (!control || event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * An action that is ignored while its last run is still under way.
 * @param {() => Promise<unknown>} action
 */
export function oneAtATime(action) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await action();
    } finally {
      isBusy = false;
    }
  };
}

// A classic script, so that the chosen theme is in place before the first paint.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

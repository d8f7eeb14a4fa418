// plotly.min.js is served from the Python package and defines this global.
declare const Plotly: any;

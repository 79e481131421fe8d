@param String title
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="htmx-config" content='{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,"historyCacheSize":0,"refreshOnHistoryMiss":true,"attributesToSettle":[],"timeout":30000}'>
  <title>${Text.line(title)} · KeelMQ</title>
  <link rel="icon" href="${Assets.url("logo.svg")}">
  <link rel="stylesheet" href="${Assets.url("bootstrap.css")}">
  <link rel="stylesheet" href="${Assets.url("uplot.css")}">
  <link rel="stylesheet" href="${Assets.url("console.css")}">
  <script src="${Assets.url("theme.js")}"></script>
  <script src="${Assets.url("htmx.js")}" defer></script>
  <script src="${Assets.url("uplot.js")}" defer></script>
  <script src="${Assets.url("console.js")}" defer></script>
</head>

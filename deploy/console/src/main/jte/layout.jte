@param Visit visit
@param String section
@param String title
@param gg.jte.Content actions = null
@param gg.jte.Content content
<!doctype html>
<html lang="en">
@template.head(title)
<body>
<a class="visually-hidden-focusable skip" href="#main">Skip to the content</a>
<div id="progress" role="progressbar" aria-label="Loading" hidden></div>
<nav class="side" aria-label="Sections">
  <a class="brand" href="/"><img src="${Assets.url("logo.svg")}" alt="" width="28" height="28">KeelMQ</a>
  <div class="sections">
    @template.section(section, "Overview", "/", "M3 12h4l3-8 4 16 3-8h4")
    @template.section(section, "Page cache", "/cache", "M3 7h18v10H3zM10 7v10M16 7v10")
    @template.section(section, "Topics", "/topics", "M4 6h16M4 12h16M4 18h10")
    @template.section(section, "Groups", "/groups", "M3 12h6l5-7h7M9 12h12M9 12l5 7h7")
    @template.section(section, "Transactions", "/transactions", "M4 8h15l-4-4M20 16H5l4 4")
    @template.section(section, "Users", "/users", "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21c1-7 15-7 16 0")
  </div>
  <div class="account">
    <button id="theme" type="button">Light or dark</button>
    @if(visit.user() != null)
      <form method="post" action="/logout"><button>Log out ${visit.user()}</button></form>
    @endif
  </div>
</nav>
<main id="main" tabindex="-1">
  <header>
    <h1>${Text.line(title)}</h1>
    <span id="paused" class="pill" role="status" hidden>Updates paused</span>
    <div class="actions">${actions}</div>
  </header>
  <div id="stale" class="alert alert-warning" role="alert" hidden></div>
  !{String notice = visit.notice();}
  @if(notice != null)
    <div class="alert alert-success" role="status">${Text.line(notice, 1000)}</div>
  @endif
  ${content}
</main>
</body>
</html>

@param Visit visit
@param String page
<!doctype html>
<html lang="en">
@template.head("Log in")
<body class="login">
<main class="panel">
  <h1><img src="${Assets.url("logo.svg")}" alt="" width="32" height="32"> KeelMQ</h1>
  @if(!page.isEmpty())<div class="alert alert-danger" role="alert">${page}</div>@endif
  <form method="post" action="/login">
    <input type="hidden" name="next" value="${visit.http.path().startsWith("/log") ? visit.text("next") : visit.url()}">
    <label class="form-label" for="user">User</label>
    <input class="form-control mb-3" id="user" name="user" autocomplete="username" required autofocus>
    <label class="form-label" for="secret">Secret</label>
    <input class="form-control mb-4" id="secret" name="secret" type="password" autocomplete="current-password" required>
    <button class="btn btn-primary w-100">Log in</button>
  </form>
</main>
</body>
</html>

@param Visit visit
@param String label
<form class="search" role="search" hx-get="${visit.http.path()}" hx-trigger="input delay:150ms, submit" hx-target="#live" hx-select="#live" hx-swap="outerHTML" hx-replace-url="true" hx-sync="this:replace">
  <input class="form-control" type="search" name="search" value="${visit.text("search")}" placeholder="${label}" aria-label="${label}" autocomplete="off">
</form>

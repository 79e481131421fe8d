@param Visit visit
@param Routes.Failure page
@template.layout(visit = visit, section = "", title = page.title(), content = @`
  <div class="panel empty" role="alert">
    <p>${page.reason()}</p>
    <p><a class="btn btn-primary" href="">Try again</a> <a class="btn btn-plain" href="/">Go to the overview</a></p>
  </div>
`)

@param Visit visit
@param Form page
!{String section = page.cancel.startsWith("/topic") ? "Topics" : page.cancel.startsWith("/group") ? "Groups" : page.cancel.startsWith("/user") ? "Users" : page.cancel.startsWith("/trans") ? "Transactions" : "Overview";}
@template.layout(visit = visit, section = section, title = page.title, content = @`
  <form class="panel question" method="${page.preview == null ? "post" : "get"}" action="${page.preview}" autocomplete="off">
    @if(page.failure != null)<div class="alert alert-danger" role="alert">${page.failure}</div>@endif
    @for(String consequence : page.consequences)<p>${Text.line(consequence, 2000)}</p>@endfor
    @if(!page.table.isEmpty())
      <div class="table-responsive mb-3"><table class="table">
        <thead><tr>@for(String heading : page.table.getFirst())<th>${heading}</th>@endfor</tr></thead>
        <tbody>
        @for(var row : page.table.subList(1, page.table.size()))<tr>@for(String cell : row)<td>${cell}</td>@endfor</tr>@endfor
        </tbody>
      </table></div>
    @endif
    @for(Form.Field field : page.fields)
      @template.field(field, page.valueOf(field, visit))
    @endfor
    @if(page.irreversible)<p class="irreversible">This cannot be undone, and is logged${visit.user() == null ? "" : " with your name"}.</p>@endif
    <div class="actions">
      <button class="btn ${page.irreversible ? "btn-danger" : "btn-primary"}">${page.button}</button>
      <a class="btn btn-plain" href="${page.cancel}">Cancel</a>
    </div>
  </form>
`)

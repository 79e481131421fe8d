@param Visit visit
@param String group
@param String tab
@param gg.jte.Content content
@template.layout(visit = visit, section = "Groups", title = group, actions = @`
  <a class="btn btn-plain" href="${Links.to("/group/reset", "group", group)}">Reset offsets</a>
  <a class="btn btn-plain risky" href="${Links.to("/group/delete", "group", group)}">Delete</a>
`, content = @`
  <nav class="tabs" aria-label="Views of the group">
    @template.tab(tab.equals("lag"), "Lag", Links.group(group))
    @template.tab(tab.equals("letters"), "Dead letters", Links.to("/group/letters", "group", group))
  </nav>
  ${content}
`)

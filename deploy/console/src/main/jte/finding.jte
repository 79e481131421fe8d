@param Finding finding
@param gg.jte.Content more = null
<div class="finding finding-${Text.word(finding.level())}">
  <h3>${finding.title()}</h3>
  <p>${finding.detail()}</p>
  ${more}
</div>

@param Visit visit
@param Paging paging
@if(paging.total() > Paging.SIZE)
  <nav class="foot" aria-label="Pages">
    <span>${Text.number(paging.from() + 1)} to ${Text.number(paging.to())} of ${Text.number(paging.total())}</span>
    @if(paging.from() > 0)
      <a class="btn btn-sm btn-plain" href="${visit.with("first", Math.max(0, paging.from() - Paging.SIZE))}">Previous</a>
    @endif
    @if(paging.to() < paging.total())
      <a class="btn btn-sm btn-plain" href="${visit.with("first", paging.to())}">Next</a>
    @endif
  </nav>
@endif

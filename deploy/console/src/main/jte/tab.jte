@param boolean current
@param String name
@param String url
<a href="${url}" aria-current="${current ? "page" : null}">${name}</a>

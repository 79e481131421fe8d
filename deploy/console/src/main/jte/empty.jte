@param String title
@param String detail
<div class="empty"><h2>${title}</h2><p>${detail}</p></div>

@param Form.Field field
@param String value
!{String id = "field-" + field.name(); String help = field.help().isEmpty() ? null : id + "-help";}
@if(field.type().equals("hidden"))
  <input type="hidden" name="${field.name()}" value="${value}">
@else
  <div class="mb-3 ${field.type().equals("checkbox") ? "form-check" : ""}">
    <label class="form-label" for="${id}">${field.label()}</label>
    @if(field.type().equals("checkbox"))
      <input class="form-check-input" type="checkbox" id="${id}" name="${field.name()}" checked="${!value.isEmpty()}" aria-describedby="${help}">
    @elseif(field.type().equals("select"))
      <select class="form-select" id="${id}" name="${field.name()}" aria-describedby="${help}">
        @for(String choice : field.choices())<option selected="${choice.equals(value)}">${choice}</option>@endfor
      </select>
    @elseif(field.type().equals("textarea"))
      <textarea class="form-control mono" id="${id}" name="${field.name()}" rows="4" aria-describedby="${help}">${value}</textarea>
    @else
      <input class="form-control" type="${field.type()}" id="${id}" name="${field.name()}" value="${value}" step="${field.type().startsWith("date") ? "1" : null}" autocomplete="${field.type().equals("password") ? "new-password" : null}" aria-describedby="${help}">
    @endif
    @if(help != null)<div class="form-text" id="${help}">${field.help()}</div>@endif
  </div>
@endif
